"""All that one history knows: what users were told, what FCM saw, and which faults hit."""

import threading
import traceback
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from tests.support.product import Product
from tests.support.promises import Promise

MOST_REPEATS = 500  # Of one request that keeps getting a 503.
LINES_SHOWN = 40


@dataclass
class Case:
    """One reservation. It has no promise until its booking has been acknowledged."""

    name: str
    promise: Promise | None = None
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
        self.requests = defaultdict(list)  # What reached FCM, by the case's name.
        self.lost_workers = Counter()  # By reservation id.
        self.cut_off = Counter()  # Connections to FCM that broke, by the case's name.
        self.rests = [self.clock.seconds()]  # When the clock ended a long jump during which nothing ran.
        self.lasting = ()  # Prefixes of the addresses that FCM never calls dead.
        self.state = {}  # For features to keep their own notes in.
        self.faults, self.work, self.violations = Counter(), Counter(), []
        self._lines, self._lock = defaultdict(list), threading.Lock()

    def hit(self, fault):
        with self._lock:
            self.faults[fault] += 1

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

    @contextmanager
    def checking(self, case=None):
        """A failure inside becomes a violation, and the history goes on."""
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, AssertionError) and error.args else traceback.format_exc()
            self.violations.append("\n".join([f"  seed {self.seed}: {cause}", *(self._story(case) if case else ())]))

    def _story(self, case):
        lines = [*self._lines[case.name], *(self._lines[case.promise.id] if case.promise else ())]
        batches = defaultdict(Counter)
        for request in list(self.requests[case.name]):
            batches[round(request.at, 1)][request.status] += 1
        lines += [(at, f"FCM answered {dict(statuses)}") for at, statuses in batches.items()]
        shown = [f"    {at - self.rests[0]:10.2f} s  {text}" for at, text in sorted(lines)]
        return shown if len(shown) <= LINES_SHOWN else [*shown[:10], "    ...", *shown[10 - LINES_SHOWN :]]
