"""The demo's story. Each line reports an API answer, a logged event or a request that the FCM stand-in got."""

import logging
from collections import Counter
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from pushahead.cli.wordpress_stand_in import WordPress, published
from pushahead.client import Client, HookDelivery, Reservation
from pushahead.cloud.logs import Event, logger
from pushahead.local.cloud import KEY, LocalCloud, Options

RETRY_ALLOWANCE = 60  # Seconds; a first retry comes after about 10.
DEAD = "unregistered-dan"
# Keyed by days ahead. The first word of an address tells the FCM stand-in how to answer.
PUSHES = {
    0: ("Welcome", ["ok-ana"]),
    45: ("Spring sale", ["ok-ben", "flaky-cho", DEAD]),
    76: ("Season finale", ["ok-eve"]),
}
READER, TYPO, HEADLINE = "ok-fay", "Brigde reopens", "Bridge reopens"
SECONDS_BETWEEN_CALLS = 15  # All three come within the hook's delay.


class Line(NamedTuple):
    at: float
    push: str
    label: str
    colour: str
    detail: str


class Timeline(logging.Handler):
    def __init__(self, local: LocalCloud, console: Console) -> None:
        super().__init__()
        self._local, self._console = local, console
        self._first_day = local.clock.now().date()
        self._names: dict[str, str] = {}  # By reservation id and by address.
        self._unshown: list[Line] = []
        self._requests_shown = 0

    def booked(self, reservation: Reservation, addresses: list[str]) -> None:
        self._names |= dict.fromkeys([reservation["id"], *addresses], reservation["name"] or "")
        place = "kept in Firestore" if reservation["status"] == "pending" else "handed to Cloud Tasks"
        detail = f"booked for {datetime.fromisoformat(reservation['send_at']):%b %d}, {place}"
        self._add(reservation["id"], reservation["status"], "yellow", detail)

    def called(self, delivery: HookDelivery, what: str) -> None:
        id = delivery["reservation_id"] or ""
        self._names |= dict.fromkeys([id, READER], "WordPress post")
        self._add(id, delivery["action"], "cyan", what)

    def emit(self, record: logging.LogRecord) -> None:
        event, fields = record.getMessage(), getattr(record, "fields", {})
        id = fields.get("reservation", "")
        if event == Event.PROMOTED.label:
            left = datetime.fromisoformat(fields["starts_at"]).date() - self._local.clock.now().date()
            self._add(id, "promoted", "cyan", f"by the daily sweep, {left.days} days to go")
        elif event == Event.RETRYING.label:
            self._add(id, "retrying", "yellow", f"{fields['count']} recipient, by a new task")
        elif event == Event.FINISHED.label:
            detail = f"{fields['accepted']} accepted, {fields['failed']} failed"
            self._add(id, fields["status"], "bold green" if fields["status"] == "sent" else "bold red", detail)
        elif record.levelno >= logging.WARNING and event != Event.FAILED.label:  # FCM's own line shows a failure.
            self._add(id, "trouble", "red", event)

    def show(self) -> None:
        """Prints what has happened since the last time."""
        lines, self._unshown = self._unshown, []
        for request in self._local.fcm.requests[self._requests_shown :]:
            answer = HTTPStatus(request.status).phrase if request.status else "no answer"
            colour = "green" if request.status == 200 else "red"
            lines.append(
                Line(request.at, request.address, f"FCM {request.status}", colour, f"{request.address}: {answer}")
            )
            self._requests_shown += 1
        for line in sorted(lines):
            at = datetime.fromtimestamp(line.at, UTC)
            when = f"day {(at.date() - self._first_day).days:>2} {at:%H:%M:%S}"
            name = self._names.get(line.push, "")
            self._console.print(
                Text.assemble((f"{when}  ", "dim"), f"{name:<15}", (f"{line.label:<10}", line.colour), line.detail)
            )
        self._console.print()

    def _add(self, push: str, label: str, colour: str, detail: str) -> None:
        self._unshown.append(Line(self._local.clock.seconds(), push, label, colour, detail))


def play(folder: Path) -> bool:
    """Whether every push arrived once, on time and with the right text."""
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print("Cloud Tasks holds nothing over 30 days ahead. Pushahead does.", style="bold")
    console.print("Local stand-ins play Google's services, on a clock that jumps. Times are UTC.\n")
    logger.handlers, logger.propagate = [logging.NullHandler()], False
    logger.setLevel(logging.INFO)
    with LocalCloud(folder, Options(background=False)) as local, Client(local.url, KEY) as client:
        timeline, began, booked = Timeline(local, console), local.clock.now(), []
        logger.addHandler(timeline)
        for days, (name, tokens) in PUSHES.items():
            send_at = began + timedelta(days=days) if days else "now"
            message = {"notification": {"title": name}}
            booked.append(client.book(send_at=send_at, to={"tokens": tokens}, message=message, name=name))
            timeline.booked(booked[-1], tokens)
        timeline.show()
        for reservation in booked:
            left = datetime.fromisoformat(reservation["starts_at"]) - local.clock.now()
            local.advance(max(0, left.total_seconds()) + RETRY_ALLOWANCE)
            timeline.show()
        console.print("A CMS books a push through a hook. Its signed calls can come twice, and late.\n", style="bold")
        booked.append(_publish_a_post(client, local, timeline))
        return _conclude(booked, client, local, console)


def _publish_a_post(client: Client, local: LocalCloud, timeline: Timeline) -> Reservation:
    booking = {"to": {"tokens": [READER]}, "message": {"notification": {"title": "{{ title }}"}}}
    wordpress, now = WordPress(client, "news", booking), local.clock.now()
    first, second = published(42, 1, now, TYPO), published(42, 2, now, HEADLINE)
    for body, what in (
        (first, f'published with a typo: "{TYPO}"'),
        (second, f'mended: "{HEADLINE}"'),
        (first, "the first call again, late"),
    ):
        timeline.called(delivery := wordpress.call(body), what)
        local.advance(SECONDS_BETWEEN_CALLS)
    local.advance(RETRY_ALLOWANCE)
    timeline.show()
    return client.get(delivery["reservation_id"] or "")


def _conclude(booked: list[Reservation], client: Client, local: LocalCloud, console: Console) -> bool:
    due = {}
    for reservation in booked:
        for result in client.results(reservation["id"]):
            due[result["address"]] = datetime.fromisoformat(reservation["send_at"])
            if result["outcome"] != "accepted" or result["attempts"] > 1:
                how = result["reason"] if result["outcome"] == "failed" else f"after {result['attempts']} attempts"
                console.print(f"Results of {reservation['name']}: {result['address']} {result['outcome']}, {how}")
    inbox = local.inbox()
    expected = Counter(token for _, tokens in PUSHES.values() for token in tokens if token != DEAD) + Counter([READER])
    arrived = Counter(item["address"] for item in inbox)
    if arrived != expected or any(datetime.fromisoformat(item["at"]) < due[item["address"]] for item in inbox):
        console.print(f"FCM should have accepted {list(expected)} on time, but has {dict(arrived)}.", style="bold red")
        return False
    [title] = [item["message"]["notification"]["title"] for item in inbox if item["address"] == READER]
    console.print(f'The post was pushed once, as "{title}".', style=None if title == HEADLINE else "bold red")
    if title != HEADLINE:
        return False
    console.print(f"FCM accepted all {len(inbox)} pushes to live devices: once each, none early.", style="bold green")
    console.print("Next, try it yourself: pushahead local")
    return True
