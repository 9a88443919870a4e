"""Tells the team how a send went: at least once, by task, on a queue of its own."""

from typing import TypeVar, cast

from pushahead.cloud.enqueueing import try_to_enqueue, waking_at
from pushahead.cloud.logs import Event, log
from pushahead.cloud.project import Cloud
from pushahead.cloud.store import retrying
from pushahead.cloud.tasks import Task
from pushahead.cloud.writes import Write, deleting
from pushahead.model.notices import (
    DELIVER,
    GIVE_UP_AFTER,
    ONE_OFF_GAP,
    Notice,
    NoticeType,
    SlackGap,
    is_one_off,
    is_trouble,
    summary_of,
)
from pushahead.model.records import Record, Wake
from pushahead.model.reservations import Reservation
from pushahead.notices.receivers import Undelivered, post_to_slack, post_to_webhook
from pushahead.notices.slack import slack_message
from pushahead.values.errors import Json
from pushahead.values.times import rfc3339

R = TypeVar("R", bound=Record)


def notice_about(reservation: Reservation, type: NoticeType, cloud: Cloud) -> Notice | None:
    one_off, scope = is_one_off(reservation), cloud.config.slack_scope
    bulk_send = not one_off and reservation.started_at is not None
    for_slack = scope == "all" or is_trouble(reservation) or (scope == "bulk" and bulk_send)
    summary = summary_of(reservation)
    if reservation.booking.track and summary["counts"] and cloud.config.notice_channels:
        summary["counts"]["opened"] = cloud.opens.total(reservation)
    return new_notice(type, summary, cloud, for_slack=for_slack, one_off=one_off and scope != "all")


def new_notice(
    type: NoticeType, data: Json, cloud: Cloud, *, for_slack: bool = True, one_off: bool = False
) -> Notice | None:
    channels = tuple(sorted(cloud.config.notice_channels - (set() if for_slack else {"slack"})))
    if not channels:
        return None
    now = cloud.clock.now()
    wakes = {DELIVER: Wake.of(now, now=now)}
    return Notice(
        id=cloud.new_id(), type=type, data=data, channels=channels, one_off=one_off, created_at=now, wakes=wakes
    )


def save_with_notice(record: R, notice: Notice | None, cloud: Cloud, *also: Write) -> R:
    if notice is None:
        return cloud.store.save(record, *also)
    saved, stored_notice = cloud.store.save_all(list[Record]([record, notice]), *also)
    try_to_enqueue([cast(Notice, stored_notice)], cloud)
    return cast(R, saved)


def wake(notice: Notice, task: Task, cloud: Cloud) -> None:
    at, unheard = notice.wakes[DELIVER].at, notice.channels
    if due := at <= cloud.clock.now():
        unheard = tuple(channel for channel in notice.channels if not _delivered(notice, channel, cloud))
        at = cloud.clock.now() + notice.retry_wait()

    def save() -> None:
        latest = cloud.store.get(Notice, notice.id)
        if latest is None:
            return
        channels = tuple(channel for channel in latest.channels if channel in unheard)
        if channels and at - latest.created_at <= GIVE_UP_AFTER:
            latest = latest.but(channels=channels, attempts=latest.attempts + due)
            cloud.store.save(waking_at(latest, DELIVER, at, cloud, running_task=task.name))
            return
        cloud.store.commit(deleting(latest))
        if channels:
            log(Event.NOTICE_ABANDONED, notice=notice.id, type=notice.type, channels=channels)

    retrying(save)


def _delivered(notice: Notice, channel: str, cloud: Cloud) -> bool:
    try:
        if channel == "webhook":
            payload = {"type": notice.type, "timestamp": rfc3339(notice.created_at), "data": notice.data}
            post_to_webhook(f"msg_{notice.id}", payload, cloud.config)
        elif not notice.one_off or retrying(lambda: _takes_the_gap(notice, cloud)):
            post_to_slack(slack_message(notice), cloud.config)
    except Undelivered as error:
        log(Event.NOTICE_RETRYING, notice=notice.id, channel=channel, cause=str(error), attempts=notice.attempts + 1)
        return False
    return True


def _takes_the_gap(notice: Notice, cloud: Cloud) -> bool:
    """Whether this is the one-off notice that Slack hears for the time being."""
    id, now = f"slack-{notice.type}", cloud.clock.now()
    gap = cloud.store.get(SlackGap, id)
    if gap and now - gap.at < ONE_OFF_GAP:
        return gap.notice_id == notice.id
    cloud.store.save(gap.but(notice_id=notice.id, at=now) if gap else SlackGap(id=id, notice_id=notice.id, at=now))
    return True
