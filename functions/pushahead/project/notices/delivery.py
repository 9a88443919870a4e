"""Tells the team how a send went: at least once, by task, on a queue of its own."""

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import as_side_effect, waking_at
from pushahead.cloud.logs import Event, log
from pushahead.cloud.store import retrying
from pushahead.cloud.tasks import Task
from pushahead.cloud.wakes import Wake
from pushahead.cloud.writes import SideEffect, deleting
from pushahead.project.current import restore_is_unchecked
from pushahead.project.notices.receivers import Undelivered, post_to_slack, post_to_webhook
from pushahead.project.notices.records import DELIVER, GIVE_UP_AFTER, ONE_OFF_GAP, Notice, NoticeType, SlackGap
from pushahead.project.notices.slack import slack_message
from pushahead.values.errors import Json
from pushahead.values.times import rfc3339


def new_notice(
    type: NoticeType, data: Json, cloud: Cloud, *, for_slack: bool = True, one_off: bool = False
) -> SideEffect | None:
    """For the commit that makes the change which it reports. None if there is nobody to tell."""
    channels = tuple(sorted(cloud.config.notice_channels - (set() if for_slack else {"slack"})))
    if not channels:
        return None
    now = cloud.clock.now()
    wakes = {DELIVER: Wake.of(now, now=now)}
    notice = Notice(
        id=cloud.new_id(), type=type, data=data, channels=channels, one_off=one_off, created_at=now, wakes=wakes
    )
    return as_side_effect(notice, cloud)


def wake(task: Task, cloud: Cloud) -> None:
    if restore_is_unchecked(cloud):  # Notices go on during an ordinary stop. Repair wakes these after the check.
        return
    if (notice := cloud.store.get(Notice, task.id)) is None:
        return
    at, unheard = notice.wakes[DELIVER].at, notice.channels
    if due := at <= cloud.clock.now():
        unheard = tuple(channel for channel in notice.channels if not _delivered(notice, channel, cloud))
        at = cloud.clock.now() + notice.retry_wait()

    def save(latest: Notice) -> None:
        channels = tuple(channel for channel in latest.channels if channel in unheard)
        if channels and at - latest.created_at <= GIVE_UP_AFTER:
            latest = latest.but(channels=channels, attempts=latest.attempts + due)
            cloud.store.save(waking_at(latest, DELIVER, at, cloud, running_task=task.name))
            return
        cloud.store.commit(deleting(latest))
        if channels:
            log(Event.NOTICE_ABANDONED, notice=notice.id, type=notice.type, channels=channels)

    cloud.store.act_on(notice, save)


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
