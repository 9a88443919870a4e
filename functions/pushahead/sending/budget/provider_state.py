"""What applies to all of a provider's workers at once: a hold, an outage, and where the traffic plan stands."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import save_with_effects
from pushahead.cloud.logs import Event, log
from pushahead.cloud.records import Record
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Conflict
from pushahead.project.current import current_settings
from pushahead.project.notices.delivery import new_notice
from pushahead.project.settings import StoredSettings
from pushahead.sending.budget.traffic_plans import Health, PlanProgress, Stage, current_progress
from pushahead.values.addresses import Provider

# An outage is probed at one request a second, in batches, so that no worker stays awake through it.
PROBES = 10
PROBE_SECONDS = 10.0


class ProviderState(Record, frozen=True):
    """One for each provider. It is written only when the provider is in trouble, or a traffic plan is running."""

    collection = "ledgers"

    hold_until: float = 0  # Nothing is sent before this, after a project-wide 429.
    probe_at: float | None = None  # Set while the provider is down: when to try it next.
    plan_progress: Annotated[PlanProgress | None, Field(alias="course")] = None


def read_provider_state(provider: Provider, cloud: Cloud) -> ProviderState:
    return cloud.store.get(ProviderState, provider) or ProviderState(id=provider)


def hold(provider: Provider, until: float, cloud: Cloud) -> None:
    if _update(provider, lambda state: state.but(hold_until=max(state.hold_until, until)), cloud):
        log(Event.QUOTA_HOLD, provider=provider, seconds=round(until - cloud.clock.seconds()))


def declare_outage(provider: Provider, cloud: Cloud) -> None:
    probe_at = cloud.clock.seconds() + PROBE_SECONDS
    if _update(provider, lambda state: state.but(probe_at=state.probe_at or probe_at), cloud):
        log(Event.OUTAGE, provider=provider)


def declare_recovery(provider: Provider, cloud: Cloud) -> None:
    if _update(provider, lambda state: state.but(probe_at=None), cloud):
        log(Event.RECOVERED, provider=provider)


def take_the_probe(state: ProviderState, cloud: Cloud) -> bool:
    """Whether this worker is the one to send the probes that are due."""
    try:
        cloud.store.save(state.but(probe_at=cloud.clock.seconds() + PROBE_SECONDS))
    except Conflict:
        return False
    return True


def traffic_stage(state: ProviderState, settings: StoredSettings, now: float) -> Stage | None:
    plan = settings.values.traffic_plan
    if plan is None or state.id != "fcm":
        return None
    stage = current_progress(state.plan_progress, settings.plan_set_at).stage(plan, now)
    return stage.but(max_per_second=min(stage.max_per_second, settings.values.max_per_second))


def report_health(health: Health, cloud: Cloud) -> None:
    """Tells the traffic plan how FCM has been answering. It needs only a sample, so a conflict drops the report."""
    state = read_provider_state("fcm", cloud)
    settings, now = current_settings(cloud), cloud.clock.seconds()
    plan = settings.values.traffic_plan
    if not plan:
        return
    progress, went_back = current_progress(state.plan_progress, settings.plan_set_at).observe(plan, health, now)
    state = state.but(plan_progress=progress)
    stage = traffic_stage(state, settings, now)
    stepped_back = stage.model_dump() if stage and went_back else None
    notice = new_notice("traffic_plan.stepped_back", stepped_back, cloud) if stepped_back else None
    try:
        save_with_effects(state, [notice], cloud)
    except Conflict:
        return
    if stepped_back:
        log(Event.STEPPED_BACK, **stepped_back)


def _update(provider: Provider, change: Callable[[ProviderState], ProviderState], cloud: Cloud) -> bool:
    """Returns whether anything changed. Unlike `Store.update`, it creates the record if there is none."""

    def save_if_changed(state: ProviderState) -> bool:
        changed = change(state)
        if changed == state:
            return False
        cloud.store.save(changed)
        return True

    return retrying(lambda: save_if_changed(read_provider_state(provider, cloud)))
