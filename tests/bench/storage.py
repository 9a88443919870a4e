"""What a slow, stalled or silent Firestore costs a send."""

import signal
import time
from contextlib import contextmanager
from threading import Event, Thread

from pushahead.local.network import INSTANT, TYPICAL
from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, deployed, seeded
from tests.support.product import tokens

STALLED = dict.fromkeys(TYPICAL, 6_000)


def one_worker(fcm, report: Report):
    """One worker, uncapped, to a list of 60,000, with no latency and with typical latency."""
    count = report.scaled(60_000)
    cost = _against_no_latency(fcm, report, tokens(count), count)
    report.target("Firestore operations per 1,000 recipients", cost.operations_per_1000, at_most=8)


def quick_storage(fcm, report: Report):
    """A list of 100,000, with storage that answers at once, the default workers, and a budget that is out of reach."""
    count, rows, operations = report.scaled(100_000), [], []
    for share in (1, 1, 1, 1 / 3):
        with deployed(fcm, latency=INSTANT, max_per_second=1_000_000, ramp_seconds=0) as product:
            with _slowed(product.workers[0], share):
                cost = product.measure(tokens(count), count)
            operations.append(cost.operations_per_1000)
        rows.append([f"{share:.0%}", f"{fcm.rate():,.0f}", f"{operations[-1]:.1f}", cost.tasks])
    report.table(["time that `send` may run", "messages a second", "operations per 1,000", "tasks"], rows)
    report.target("Firestore operations per 1,000 recipients", max(operations), at_most=10)


@contextmanager
def _slowed(process, share):
    """Stands for a slower machine, by stopping the process for the rest of each few milliseconds."""
    done = Event()

    def interrupt():
        while share < 1 and not done.wait(0.01):
            process.signal(signal.SIGSTOP)
            time.sleep(0.01 * (1 / share - 1))
            process.signal(signal.SIGCONT)

    (thread := Thread(target=interrupt)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def dead_tokens(fcm, report: Report):
    """The same to 40,000 registered devices, of which FCM says that every fifth is dead."""
    count = report.scaled(8_000) * 5
    addresses = [tokens(1, "ok" if n % 5 else "dead", n)[0] for n in range(count)]
    with seeded(fcm, addresses) as seed:
        _against_no_latency(fcm, report, {"all": True}, count, seed=seed, dead=count // 5)


def _against_no_latency(fcm, report, to, count, seed=None, dead=0):
    rates, rows = [], []
    for name, latency in (("none", INSTANT), ("typical", TYPICAL)):
        with deployed(fcm, latency=latency, seed=seed, **FULL_RATE) as product:
            cost = product.measure(to, count, dead=dead)
        rates.append(fcm.rate())
        rows.append([name, f"{rates[-1]:,.0f}", f"{cost.seconds:.1f}", f"{cost.per_10k(cost.send_cpu):.2f}"])
    report.table(["latency", "a second, first arrival to last", "s, booking to finish", "CPU s per 10,000"], rows)
    report.target("rate at typical latency over that with none", rates[1] / rates[0], at_least=0.9)
    return cost


def stall(fcm, report: Report):
    """In the middle of a send, every call to Firestore and Cloud Tasks takes 6 s, for 30 s."""
    count = report.scaled(12_000)
    with deployed(fcm, processes=2, max_per_second=report.scaled(2_000), ramp_seconds=0) as product:
        id = product.book(tokens(count))
        product.arrived(count // 3)
        with product.latency(STALLED):
            time.sleep(report.scaled(30))
        ended = time.monotonic()
        counts = product.finished(id, 600)["counts"]
        print(f"The send finished {time.monotonic() - ended:.0f} s after the stall.\n")
        outages = product.logged("budget.outage")
    report.target("not accepted", count - counts["accepted"], at_most=0)
    report.target("repeats", fcm.stats()["requests"] - count, at_most=0)
    report.target("outages declared", outages, at_most=0)


def silence(fcm, report: Report):
    """Every open connection to a service dies without a word. A push is then booked until one reaches FCM."""
    for service in ("firestore", "tasks"):
        with deployed(fcm, cables=True) as product:
            assert product.local.silence(service)
            began = time.time()
            while not product.call("POST", "/v1/reservations", product.body()).ok:
                assert time.time() - began < 120, "the API never worked again"
                time.sleep(0.2)
            booked = time.time()
            product.arrived(1, 180)
        # Each instance finds out by its own first call, and `send` makes none until the API has booked the push.
        arrived = fcm.stats()["first"]
        report.target(f"seconds until the API works again, {service}", booked - began, at_most=15)
        report.target(f"seconds more until `send` does, {service}", max(0, arrived - booked), at_most=15)
        print(f"- seconds in all until the push arrives, {service}: {arrived - began:.1f}")
