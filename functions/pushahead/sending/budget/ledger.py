"""What holds for all of a provider's workers at once: a hold, an outage, and where the traffic plan stands."""

from collections.abc import Callable

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import save_with_effects
from pushahead.cloud.logs import Event, log
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Conflict
from pushahead.project.current import current_settings
from pushahead.project.notices.delivery import new_notice
from pushahead.project.settings import StoredSettings
from pushahead.sending.budget.records import Ledger
from pushahead.sending.budget.traffic_plans import Health, Stage, current_course
from pushahead.values.addresses import Provider

# An outage is probed at one request a second, in batches, so that no worker stays awake through it.
PROBES, PROBE_SECONDS = 10, 10.0


def read_ledger(provider: Provider, cloud: Cloud) -> Ledger:
    return cloud.store.get(Ledger, provider) or Ledger(id=provider)


def hold(provider: Provider, until: float, cloud: Cloud) -> None:
    if _amend(provider, lambda ledger: ledger.but(hold_until=max(ledger.hold_until, until)), cloud):
        log(Event.QUOTA_HOLD, provider=provider, seconds=round(until - cloud.clock.seconds()))


def declare_outage(provider: Provider, cloud: Cloud) -> None:
    probe_at = cloud.clock.seconds() + PROBE_SECONDS
    if _amend(provider, lambda ledger: ledger.but(probe_at=ledger.probe_at or probe_at), cloud):
        log(Event.OUTAGE, provider=provider)


def declare_recovery(provider: Provider, cloud: Cloud) -> None:
    if _amend(provider, lambda ledger: ledger.but(probe_at=None), cloud):
        log(Event.RECOVERED, provider=provider)


def take_the_probe(ledger: Ledger, cloud: Cloud) -> bool:
    """Whether this worker is the one to send the probes that are due."""
    try:
        return bool(cloud.store.save(ledger.but(probe_at=cloud.clock.seconds() + PROBE_SECONDS)))
    except Conflict:
        return False


def traffic_stage(ledger: Ledger, settings: StoredSettings, now: float) -> Stage | None:
    plan = settings.values.traffic_plan
    if plan is None or ledger.id != "fcm":
        return None
    stage = current_course(ledger.course, settings.plan_set_at).stage(plan, now)
    return stage.but(max_per_second=min(stage.max_per_second, settings.values.max_per_second))


def report_health(health: Health, cloud: Cloud) -> None:
    """Tells the traffic plan how FCM has been answering. It is a sample: a report that meets another is dropped."""
    ledger, settings, now = read_ledger("fcm", cloud), current_settings(cloud), cloud.clock.seconds()
    if not (plan := settings.values.traffic_plan):
        return
    course, went_back = current_course(ledger.course, settings.plan_set_at).observe(plan, health, now)
    stage = traffic_stage(ledger := ledger.but(course=course), settings, now)
    stepped_back = stage.model_dump() if stage and went_back else None
    notice = new_notice("traffic_plan.stepped_back", stepped_back, cloud) if stepped_back else None
    try:
        save_with_effects(ledger, [notice], cloud)
    except Conflict:
        return
    if stepped_back:
        log(Event.STEPPED_BACK, **stepped_back)


def _amend(provider: Provider, change: Callable[[Ledger], Ledger], cloud: Cloud) -> bool:
    def attempt() -> bool:
        ledger = read_ledger(provider, cloud)
        return change(ledger) != ledger and bool(cloud.store.save(change(ledger)))

    return retrying(attempt)
