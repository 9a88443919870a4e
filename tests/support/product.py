"""The product as a user sees it: over HTTP, with FCM's side of the story beside it."""

import json
import time
from collections import Counter
from datetime import datetime, timedelta

import requests

MINUTE, HOUR, DAY = 60, 3_600, 86_400
MESSAGE = {"notification": {"title": "Spring sale", "body": "Today only"}, "data": {"post": "42"}}
OUTCOMES = ("accepted", "failed", "unknown", "skipped", "pending")


def tokens(count, kind="ok", start=0):
    """As long as real ones. `kind` picks the local FCM's answer."""
    return [f"{kind}-{n:08d}:APA91b".ljust(163, "x") for n in range(start, start + count)]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


class Product:
    def __init__(self, local, log_lines):
        self.local, self.fcm, self.apns, self.url = local, local.fcm, local.apns, local.url
        self.log_lines = log_lines

    @property
    def console_routes(self):
        return self.local.app.extensions["console"]().url_map

    def call(self, method, path, body=None, headers=None, key="local"):
        """Bytes are sent as they are; anything else as JSON."""
        content = {"data": body} if isinstance(body, bytes) else {"json": body}
        headers = {**({"Authorization": f"Bearer {key}"} if key else {}), **(headers or {})}
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, self.url + path, headers=headers, timeout=240, **content)

    def ok(self, method, path, body=None, headers=None):
        reply = self.call(method, path, body, headers)
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json() if reply.content else None

    def items(self, path, limit=1000):
        found, cursor = [], ""
        while cursor is not None:
            page = self.ok("GET", f"{path}{'&' if '?' in path else '?'}limit={limit}&cursor={cursor}")
            assert len(page["items"]) <= limit
            found, cursor = found + page["items"], page["next_cursor"]
        return found

    def now(self):
        return self.local.clock.now()

    def after(self, seconds):
        return (self.now() + timedelta(seconds=seconds)).isoformat()

    def advance(self, seconds=0):
        self.ok("POST", "/_local/clock", {"advance_seconds": seconds})

    def advance_to(self, moment):
        self.advance(max(0, (datetime.fromisoformat(moment) - self.now()).total_seconds()))

    def without_chores(self):
        """No sweep or repair runs, so moving the clock is quicker and neither can make up for a missing task."""
        self.local.scheduler.enabled = False
        return self

    def settings(self, **settings):
        return self.ok("PATCH", "/v1/settings", settings)

    def body(self, to=None, in_seconds=None, **fields):
        to = {"tokens": to or tokens(1)} if not isinstance(to, dict) else to
        send_at = "now" if in_seconds is None else self.after(in_seconds)
        return {"send_at": send_at, "to": to, "message": MESSAGE, **fields}

    def book(self, to=None, in_seconds=None, **fields):
        return self.ok("POST", "/v1/reservations", self.body(to, in_seconds, **fields))["id"]

    def get(self, id):
        reservation = self.ok("GET", f"/v1/reservations/{id}")
        counts = reservation["counts"]
        assert sum(counts[outcome] for outcome in OUTCOMES) == counts["total"]
        assert min(counts.values()) >= 0
        return reservation

    def verb(self, id, verb):
        return self.ok("POST", f"/v1/reservations/{id}/{verb}")

    def counts(self, id):
        """Those that are not zero."""
        return {outcome: count for outcome, count in self.get(id)["counts"].items() if outcome in OUTCOMES and count}

    def results(self, id, query=""):
        return self.items(f"/v1/reservations/{id}/results?{query}")

    def finished(self, id, seconds=120):
        return until(lambda: (reservation := self.get(id))["finished_at"] and reservation, seconds)

    def seen(self):
        """Requests that reached FCM, by address."""
        return Counter(arrival.address for arrival in self.fcm.requests)

    def events(self, name):
        return [line for line in map(json.loads, list(self.log_lines)) if line["event"] == name]
