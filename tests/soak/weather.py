"""How often each fault strikes in one history, and the faults of Firestore and Cloud Tasks."""

import time
from dataclasses import dataclass
from random import Random

from pushahead.local.faults import Fault

ENDINGS = {Fault.BEFORE: "call failed", Fault.AFTER: "reply lost", Fault.MIDWAY: "stream cut"}


@dataclass
class Weather:
    """Each figure is a chance for one call, task or request."""

    failure: float
    delay: float
    stall: float
    kill: float
    task_trouble: float
    fcm_error: float
    fcm_upset: float  # Trouble that reaches past one recipient: a broken connection, a quota, a set-up error.
    patience: float  # Seconds for which a failed storage call is tried again. With none, every failure surfaces.
    calm: bool = True

    @classmethod
    def draw(cls, random):
        """Histories differ, since a fault that strikes all the time hides what the others would have done."""
        patience = random.choice([0, 1, 1, 1])
        return cls(
            failure=random.choice([0.15, 0.25, 0.35] if patience else [0.04, 0.08]),
            delay=random.choice([0.4, 0.7]),
            stall=random.choice([0, 0.001]),
            kill=random.choice([0, 0.002, 0.004, 0.012]),
            task_trouble=random.choice([0.05, 0.15]),
            fcm_error=random.choice([0.25, 0.35, 0.45]),
            fcm_upset=random.choice([0, 0.001]),
            patience=patience,
        )

    def strikes(self, chance, random):
        return not self.calm and random.random() < chance


def storage_faults(history, weather, fleet):
    """For `Faults.decide`, which is asked once for each call that reaches a stand-in."""
    random = Random(f"storage {history.seed}")

    def decide(rpc, request):
        service = {"CreateTask": "Cloud Tasks", "Commit": "Firestore commit"}.get(rpc, "Firestore read")
        if weather.strikes(weather.kill, random):
            fleet.kill_one()
        if weather.strikes(weather.failure, random):
            fault = random.choice(list(Fault) if service == "Firestore read" else [Fault.BEFORE, Fault.AFTER])
            history.hit(f"{service}: {ENDINGS[fault]}")
            return fault
        if weather.strikes(weather.stall, random):
            history.hit(f"{service}: stalled for 1 to 4 s")
            time.sleep(random.uniform(1, 4))
        elif weather.strikes(weather.delay, random):
            history.hit(f"{service}: delayed by 10 to 100 ms")
            time.sleep(random.uniform(0.01, 0.1))
        return None

    return decide
