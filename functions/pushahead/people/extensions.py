"""The extensions for caps, topic subscriptions, retention and erasure."""

from pushahead.cloud.chores import Chore, Job
from pushahead.cloud.context import Cloud
from pushahead.people.caps.capping import cap_filter
from pushahead.people.caps.pages import CapPages
from pushahead.people.consent.change_log import CHANGES_KEPT, ChangeLog
from pushahead.people.consent.suppression import empty_overfull_pages
from pushahead.people.consent.topics import TopicQueue, wake
from pushahead.people.device_queries import Devices, Installations
from pushahead.people.erasure import daily_pass
from pushahead.people.erasure.records import Erasures
from pushahead.people.registry.user_changes import copy_to_devices
from pushahead.people.tombstones import Tombstones
from pushahead.people.users import Users
from pushahead.project.upkeep import AfterSweep, Indexes, RepairJobs, Retention, Waker, delete_record
from pushahead.reservations.seams import FilterFactory


def _repair_jobs(cloud: Cloud) -> list[Job]:
    return [Job("users", Users(cloud.store).copying(), lambda user, cloud: copy_to_devices([user], cloud))]


def _retention_jobs(cloud: Cloud) -> list[Job]:
    now = cloud.clock.now()
    return [
        Job("caps", CapPages(cloud.store).stale(now), delete_record),
        Job("withdrawals", ChangeLog(cloud.store).until(now - CHANGES_KEPT), delete_record),
    ]


EXTENSIONS = [
    Waker(TopicQueue, wake),
    FilterFactory(cap_filter),
    RepairJobs(_repair_jobs),
    Retention(_retention_jobs),
    AfterSweep(lambda cloud: empty_overfull_pages(cloud.store)),
    AfterSweep(daily_pass.start_if_needed),
    Chore(daily_pass.ERASE, daily_pass.run),
    Indexes([Devices, Users, Installations, Tombstones, ChangeLog, TopicQueue, CapPages, Erasures]),
]
