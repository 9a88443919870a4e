"""All that one history knows: what users were told, what FCM saw, and which faults hit."""

import threading
import traceback
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from tests.support.product import Product
from tests.support.promises import Promise, Version
from tests.support.reservations import ALL

MOST_REPEATS = 500  # Of one request that keeps getting a 503.
LINES_SHOWN = 40


@dataclass(frozen=True, kw_only=True)
class Booking(Version):
    """A version, with what the soak's features need to know of it."""

    made_at: float
    title: str = "Hello"
    quiet_hours: tuple[dict, ...] = ()  # Its own, and its category's.

    @property
    def follows(self):
        """The id of the push that it follows up, if any."""
        return next((id for kind, id in self.to.items() if kind.endswith("_of")), None)

    @property
    def is_listed(self):
        return not self.to.keys().isdisjoint(("tokens", "fids", "apns_tokens"))

    def body(self, id):
        body = super().body(id)
        return body | {"message": body["message"] | {"notification": {"title": self.title}}}


@dataclass
class Case:
    """One reservation. It has no promise until its booking has been acknowledged."""

    name: str
    promise: Promise | None = None
    booked_at: float = 0  # When its latest version was acknowledged.
    halts: list[list[float]] = field(default_factory=list)  # From each acknowledged halt until it was asked to lift.
    shown: dict | None = None  # As it was last read.
    results: list[dict] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class History(Product):
    def __init__(self, local, seed, largest_send):
        super().__init__(local, [])
        self.seed, self.random, self.clock = seed, Random(seed), local.clock
        self.cases, self.largest_send = [], largest_send
        self.other_ids = set()  # Of the reservations that features book and check themselves.
        self.requests = defaultdict(list)  # What reached FCM or APNs, by the case's name.
        self.lost_workers = Counter()  # By reservation id.
        self.cut_off = Counter()  # Connections to a provider that broke, by the case's name.
        self.rests = [self.clock.seconds()]  # When the clock ended a long jump during which nothing ran.
        self.lasting = ()  # Prefixes of the addresses that no provider calls dead.
        self.devices, self.apns_tokens = {}, set()  # Of the cases: how each address was registered, and Apple's.
        self.state = {}  # For features to keep their own notes in.
        self.faults, self.work, self.violations = Counter(), Counter(), []
        self._lines, self._lock = defaultdict(list), threading.Lock()

    def hit(self, fault):
        with self._lock:
            self.faults[fault] += 1

    def count(self, what, amount=1):
        """For the summary, which shows that a feature was used."""
        with self._lock:
            self.work[what] += amount

    def keep_alive(self, *prefixes):
        with self._lock:
            self.lasting += prefixes

    def user_of(self, address):
        return self.devices.get(address, {}).get("user_id")

    def note(self, about, text):
        """`about` is a case's name or a reservation's id."""
        self._lines[about].append((self.clock.seconds(), text))

    def ask(self, method, path, body=None, headers=None, *, repeat=True):
        """Repeats the request after a 503, as the API tells its callers to. Returns the status and the JSON."""
        content = {"data": body} if isinstance(body, bytes) else {"json": body}
        headers = {"Authorization": "Bearer local", **(headers or {})}
        for _ in range(MOST_REPEATS if repeat else 1):
            reply = self.local.app.test_client().open(path, method=method, headers=headers, **content)
            if reply.status_code != 503:
                break
        return reply.status_code, reply.get_json(silent=True)

    def ok(self, method, path, body=None, headers=None):
        status, reply = self.ask(method, path, body, headers)
        assert status < 300, f"{method} {path}: {status} {reply}"
        return reply

    def final_results(self, case):
        """Read once, for all the checks."""
        if case.results is None:
            case.results = self.results(case.promise.id)
        return case.results

    def unfinished(self, pushes):
        """Their ids. It resumes those that a provider's trouble has paused."""
        waiting = [it for it in pushes if not it["finished_at"]]
        for push in waiting:
            if push["status"] == "paused":
                self.ask("POST", f"{ALL}/{push['id']}/resume")
        return [it["id"] for it in waiting]

    @contextmanager
    def checking(self, case=None):
        """A failure inside becomes a violation, and the history goes on."""
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, AssertionError) and error.args else traceback.format_exc()
            self.violations.append("\n".join([f"  seed {self.seed}: {cause}", *(self._story(case) if case else ())]))

    def _story(self, case):
        lines = [line for about in {case.name, case.promise and case.promise.id} for line in self._lines[about]]
        batches = defaultdict(Counter)
        for request in list(self.requests[case.name]):
            batches[round(request.at, 1)][request.status] += 1
        lines += [(at, f"the provider answered {dict(statuses)}") for at, statuses in batches.items()]
        shown = [f"    {at - self.rests[0]:10.2f} s  {text}" for at, text in sorted(lines)]
        return shown if len(shown) <= LINES_SHOWN else [*shown[:10], "    ...", *shown[10 - LINES_SHOWN :]]
