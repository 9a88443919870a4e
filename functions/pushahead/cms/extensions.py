"""The extensions for deleting old deliveries, erasing people from hooks, and keeping the uploads that they use."""

from pushahead.cloud.chores import Job
from pushahead.cms.hooks.edit import forget_in_hook
from pushahead.cms.hooks.records import Deliveries, Hooks
from pushahead.cms.posts import Posts
from pushahead.project.upkeep import Forgetter, Indexes, Reliance, Retention, delete_record

EXTENSIONS = [
    Retention(lambda cloud: [Job("deliveries", Deliveries(cloud.store).outdated(cloud.clock.now()), delete_record)]),
    Forgetter("hooks", lambda hashes, cloud: Hooks(cloud.store).reaching_any(hashes), forget_in_hook, urgent=True),
    Reliance(lambda used, cloud: used.startswith("audience/") and Hooks(cloud.store).using(used).exists()),
    Indexes([Hooks, Deliveries, Posts]),
]
