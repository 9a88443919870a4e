"""One history: rounds of users' actions among faults, then a calm in which all must finish, then the checks."""

import logging
import math
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from random import Random
from typing import NamedTuple
from unittest.mock import patch

from pushahead.cloud import outages
from pushahead.cloud.logs import Event, JsonFormatter, logger
from pushahead.local.cloud import LocalCloud, Options
from tests.soak.extensions import EXTENSIONS, choose
from tests.soak.features.bookings import book
from tests.soak.features.control import resume
from tests.soak.features.counts import look
from tests.soak.fleet import Fleet
from tests.soak.history import Case, History
from tests.soak.instances import RealInstance
from tests.soak.timetable import free_times
from tests.soak.troubled_providers import TroubledApns, TroubledFcm
from tests.soak.weather import Weather, storage_faults
from tests.support.approval import KEYS
from tests.support.product import DAY

ROUNDS = 8
BOOKINGS, ACTIONS = 8, 14  # In each round.
REAL_PROCESS_EVERY = 8  # Seeds.
ROUND_SECONDS = 2.5  # Real ones. Handlers that take longer are frozen while the clock jumps.
STUCK_SECONDS, BACKLOG_SECONDS = 120, 1_200  # Real ones, without faults: for one handler, and for all that is due.
REST_SECONDS = 10  # After this long with nothing running, the budget must ramp from the start.
STORMY_STEPS = 4  # The last sends and their retries meet faults too.
STOPS_APART = 600  # For what zones or quiet hours hold back, since each stop of the clock takes real seconds.
SETTLING_STEP, SETTLING_STEPS = 120, 30  # An hour without faults finishes whatever is due.


class Report(NamedTuple):
    faults: Counter
    work: Counter
    violations: list[str]


def run_history(seed, folder, *, rounds=ROUNDS, largest_send=math.inf):
    with ExitStack() as running:
        options = Options(background=False, seed=seed, config={"api_keys": KEYS})
        local = running.enter_context(LocalCloud(folder, options))
        history = History(local, seed, largest_send)
        weather = Weather.draw(history.random)
        running.enter_context(patch.object(outages, "RETRY_SECONDS", weather.patience))
        logger.addHandler(crashes := _Crashes(history))
        running.callback(logger.removeHandler, crashes)
        fcm, apns = providers = TroubledFcm(folder, history, weather), TroubledApns(folder, history, weather)
        urls = {f"{it.provider}_url": it.start() for it in providers}
        for provider in providers:
            running.callback(provider.stop)
        fleet = fcm.fleet = apns.fleet = Fleet(history, weather, urls)
        running.callback(fleet.close)
        if seed % REAL_PROCESS_EVERY == 0:
            fleet.instances.append(RealInstance(local, urls, folder))
            weather.kill = weather.kill or 0.003
        local.faults.decide = storage_faults(history, weather, fleet)
        users = running.enter_context(ThreadPoolExecutor(24, "user"))
        with history.checking():
            _Run(history, weather, fleet, providers, users).play(rounds)
    work = {
        "histories": 1,
        "reservations": len(history.cases) + len(history.other_ids),
        "tasks delivered": len(fleet.delivered),
        **Counter(f"requests to {it.provider}" for requests in history.requests.values() for it in requests),
    }
    return Report(history.faults, Counter(work | dict(sorted(history.work.items()))), history.violations)


class _Crashes(logging.Handler):
    """An outage may fail a request, but nothing may crash one."""

    def __init__(self, history):
        super().__init__()
        self._history = history

    def emit(self, record):
        if record.msg == Event.CRASHED.label:
            self._history.violations.append(f"  seed {self._history.seed}: {JsonFormatter().format(record)}")


class _Run:
    def __init__(self, history, weather, fleet, providers, users):
        self._history, self._weather, self._fleet, self._users = history, weather, fleet, users
        self._providers = providers
        self._random, self._clock, self._scheduler = history.random, history.clock, history.local.scheduler

    def play(self, rounds):
        history = self._history
        for setup in EXTENSIONS["setup"]:
            setup(history)
        self._weather.calm = False
        for _ in range(rounds):
            self._round(BOOKINGS)
        self._round(0)
        self._finish()
        self._weather.calm = True
        self._drain()
        self._rest()
        for case in self._booked():
            with history.checking(case):
                for check in EXTENSIONS["check_case"] if case.promise.final else ():
                    check(history, case)
        for check in EXTENSIONS["check_history"]:
            with history.checking():
                check(history)

    def _round(self, bookings):
        history, random = self._history, self._random
        new = [Case(f"case-{len(history.cases) + number}") for number in range(bookings)]
        history.cases += new
        steps = [(book, case, 0) for case in new]
        for _ in range(ACTIONS):
            case = random.choice(history.cases[-random.choice([1, 2, 5]) * BOOKINGS :])
            steps.append((choose("action", random), case, random.uniform(0, 0.3)))
        jobs = [self._users.submit(self._act, *step, Random(random.random())) for step in steps]
        jobs += [
            self._users.submit(self._checked, it) for extension in EXTENSIONS["each_round"] for it in extension(history)
        ]
        job = random.choice([self._scheduler.run_repair] * 3 + [self._scheduler.run_sweep])
        self._work([*jobs, self._users.submit(job)], ROUND_SECONDS)
        self._jump(random.choice([6, 6, 12, 12, 30, 70, 70, 320] if bookings else [30, 70, 320]))

    def _act(self, action, case, wait, random):
        time.sleep(wait)
        with case.lock, self._history.checking(case):
            if case.promise or action is book:
                action(self._history, random, case)

    def _checked(self, job):
        with self._history.checking():
            job()

    def _work(self, jobs, seconds):
        """Until the jobs are done, and the handlers either are too or have had this many seconds."""
        began = time.monotonic()
        while True:
            done = all(job.done() for job in jobs)
            if (not self._fleet.start_due() or time.monotonic() > began + seconds) and done:
                return
            time.sleep(0.04)

    def _jump(self, seconds):
        frozen = self._fleet.running
        for provider in self._providers if frozen else ():
            provider.expect_a_freeze()
        for _ in () if self._weather.calm else frozen:
            self._history.hit("freeze: the clock jumped under a handler")
        self._clock.jump_to(self._clock.seconds() + seconds)
        if not frozen and seconds >= REST_SECONDS:
            self._history.rests.append(self._clock.seconds())

    def _booked(self):
        return [case for case in self._history.cases if case.promise]

    def _finish(self):
        self._settle()
        while times := self._upcoming():
            self._jump(max(0, min(times) - self._clock.seconds()))
            if self._random.random() < 0.5:  # Otherwise repair must do without it.
                self._scheduler.run_sweep()
            self._settle()

    def _upcoming(self):
        now = self._clock.seconds()
        others = [at for extension in EXTENSIONS["upcoming"] for at in extension(self._history) if at > now]
        return others + [self._next_stop(it.promise.version, now) for it in self._booked() if not it.promise.final]

    def _next_stop(self, version, now):
        later = [at for at in free_times(self._history, version, version.addresses) if at > self._clock.seconds()]
        at = min(later, default=now)
        return at if at in (now, version.send_at) else math.ceil(at / STOPS_APART) * STOPS_APART

    def _is_due(self, version, addresses, by):
        return any(at <= by for at in free_times(self._history, version, addresses))

    def _settle(self):
        history, soon = self._history, self._clock.seconds() + SETTLING_STEP
        due = [case for case in self._booked() if not case.promise.final]
        due = [case for case in due if self._is_due(case.promise.version, case.promise.version.addresses, soon)]
        for step in range(STORMY_STEPS + SETTLING_STEPS):
            self._weather.calm = step >= STORMY_STEPS
            self._work([self._users.submit(self._scheduler.run_repair)], 2 * ROUND_SECONDS)
            if self._weather.calm:
                self._drain()
            finished = list(self._users.map(self._has_finished, due))
            due = [case for case, has in zip(due, finished, strict=True) if not has]
            others = [it for extension in EXTENSIONS["unfinished"] for it in extension(history)]
            if not (due or others):
                break
            self._jump(SETTLING_STEP)
        assert not others, f"not finished after an hour without faults: {others}"
        for case in due:
            with history.checking(case):
                raise AssertionError(f"not finished after an hour without faults: {case.shown}")
            case.promise = None

    def _rest(self):
        """Two days with their sweeps, which is as long as an erasure may take."""
        for _ in range(2):
            self._jump(DAY)
            for job in (self._scheduler.run_repair, self._scheduler.run_sweep):
                assert job() == 200
                self._drain()

    def _drain(self):
        """On a busy machine a backlog can take minutes, so only one handler's time is held to the tight limit."""
        began = time.monotonic()
        while self._fleet.start_due():
            assert time.monotonic() < began + BACKLOG_SECONDS, f"handlers kept at work for {BACKLOG_SECONDS} s"
            for it in self._fleet.running:
                age = time.monotonic() - max(began, it.began)
                assert age < STUCK_SECONDS, f"a handler of {it.reservation} has run for {age:.0f} s"
            time.sleep(0.04)

    def _has_finished(self, case):
        """As far as it can for now, since zones or quiet hours may hold some of it back."""
        self._act(look, case, 0, self._random)
        if case.shown and case.shown["status"] == "paused":
            self._act(resume, case, 0, self._random)
        version, soon = case.promise.version, self._clock.seconds() + SETTLING_STEP
        if case.promise.final or max(free_times(self._history, version, version.addresses)) <= soon:
            return case.promise.final
        waiting = version.addresses
        if case.shown["started_at"] and case.shown["counts"]["complete"]:
            waiting = [it["address"] for it in self._history.results(case.promise.id, "outcome=pending")]
        return waiting and not self._is_due(version, waiting, soon)
