"""What this subject registers with the rest of the product."""

from pushahead.cloud.chores import Chore, Job
from pushahead.cloud.context import Cloud
from pushahead.people.caps.capping import cap_filter
from pushahead.people.caps.pages import CapPages
from pushahead.people.consent import subscribing
from pushahead.people.consent.flags import empty_overfull_pages
from pushahead.people.consent.topics import TopicQueue
from pushahead.people.consent.withdrawals import WITHDRAWALS_KEPT, Withdrawals
from pushahead.people.device_queries import Devices
from pushahead.people.erasure import daily_pass
from pushahead.people.erasure.records import Erasures
from pushahead.people.installations import Installations
from pushahead.people.registry.user_changes import finish_copying
from pushahead.people.traces import Traces
from pushahead.people.users import Users
from pushahead.project.upkeep import AfterSweep, Indexes, RepairJobs, Retention, Waker, delete_record
from pushahead.reservations.seams import FilterFactory


def _repair_jobs(cloud: Cloud) -> list[Job]:
    return [Job("users", Users(cloud.store).copying(), finish_copying)]


def _retention_jobs(cloud: Cloud) -> list[Job]:
    now = cloud.clock.now()
    return [
        Job("caps", CapPages(cloud.store).stale(now), delete_record),
        Job("withdrawals", Withdrawals(cloud.store).until(now - WITHDRAWALS_KEPT), delete_record),
    ]


HOOKS = [
    Waker(TopicQueue, subscribing.wake),
    FilterFactory(cap_filter),
    RepairJobs(_repair_jobs),
    Retention(_retention_jobs),
    AfterSweep(lambda cloud: empty_overfull_pages(cloud.store)),
    AfterSweep(daily_pass.start_if_needed),
    Chore(daily_pass.ERASE, daily_pass.run),
    Indexes([Devices, Users, Installations, Traces, Withdrawals, TopicQueue, CapPages, Erasures]),
]
