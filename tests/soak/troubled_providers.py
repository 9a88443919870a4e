"""The local FCM and APNs, with random errors and a record of every request's message."""

import math
import time
from random import Random
from typing import NamedTuple

from pushahead.local.apns import LocalApns
from pushahead.local.fcm import LocalFcm
from tests.soak.extensions import draw

ERRORS = {"unavailable": 4, "internal": 2, "throttled": 1, "unregistered": 2, "mismatch": 0.5}
UPSETS = {"reset": 3, "goaway": 3, "quota": 1, "unauthenticated": 1, "forbidden": 1}
ON_ITS_WAY = 3.0  # Real seconds for which a request may have been travelling, on a busy machine.


class Request(NamedTuple):
    at: float
    left_after: float  # Earlier than `at` if the clock may have jumped while it was on its way.
    address: str
    message: dict  # In FCM's shape, whichever provider got it.
    status: int  # 0 if it got no answer.
    reached: list[str]  # Its address, or a topic's subscribers.
    provider: str

    @property
    def tag(self):
        """A phone shows only the latest notification that has it."""
        return self.message["apns"]["headers"]["apns-collapse-id"]


class _Troubled:
    def __init__(self, folder, history, weather):
        super().__init__(folder, history.clock, remember=1)
        self.fleet, self.script, self.latency = None, self._choose, 0.05
        self._history, self._weather, self._random = history, weather, Random(f"{self.provider} {history.seed}")
        self._freezes, self._push = [], None

    def expect_a_freeze(self):
        self._freezes = [*self._freezes[-4:], (time.monotonic(), self._clock.seconds())]

    def _read(self, request, now):
        self._push = super()._read(request, now)
        return self._push

    def _handle(self, request):
        self._push = None
        action = super()._handle(request)
        if not (push := self._push):  # A change of subscription.
            return action
        (arrival,), reached = self.requests, push.reach.addresses if push.reach else [push.address]
        frozen_at = min((at for real, at in self._freezes if arrival.real < real + ON_ITS_WAY), default=math.inf)
        message, left_after = self._message(), min(arrival.at, frozen_at)
        seen = Request(arrival.at, left_after, push.address, message, arrival.status, reached, self.name)
        self._history.requests[message["data"]["booking"]].append(seen)
        return action

    def _choose(self, address, attempt):
        weather, random, answer = self._weather, self._random, "ok"
        if weather.strikes(weather.kill / 2, random):
            self.fleet.kill_one()
        for chance, answers in ((weather.fcm_error, ERRORS), (weather.fcm_upset, UPSETS)):
            if weather.strikes(chance, random):
                answer = draw(answers, random)
        if answer == "unregistered" and address.startswith(self._history.lasting):
            answer = "ok"
        if answer != "ok":
            self._history.hit(f"{self.name}: {answer}")
        if answer == "reset":  # A connection serves one handler at a time, so only this reservation is hurt.
            self._history.cut_off[self._message()["data"]["booking"]] += 1
        self.reset_every, self.goaway_every = int(answer == "reset"), int(answer == "goaway")
        return answer if answer in self.replies else "ok"


class TroubledApns(_Troubled, LocalApns):
    name = "APNs"

    def _message(self):
        headers, data = self._push.message["headers"], dict(self._push.message["payload"])
        return {"notification": data.pop("aps").get("alert"), "data": data, "apns": {"headers": headers}}


class TroubledFcm(_Troubled, LocalFcm):
    name = "FCM"

    def __init__(self, folder, history, weather):
        super().__init__(folder, history, weather)
        self.topics, self.subscription_script = history.fcm.topics, self._choose_for_a_subscription

    def _message(self):
        return self._push.message

    def _choose_for_a_subscription(self, address, attempt):
        weather, random = self._weather, self._random
        if weather.strikes(weather.kill, random):
            self.fleet.kill_one()
        if weather.strikes(weather.fcm_error / 2, random):
            self._history.hit("FCM: a change of subscription failed")
            return "unavailable"
        return "ok"
