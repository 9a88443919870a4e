"""CPU per message: the whole product against other senders."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.bench.report import Report
from tests.bench.rig import FULL_RATE, IN_FLIGHT, MESSAGE, deployed
from tests.support.product import tokens

MESSAGES, SDK_MESSAGES, ROUNDS = 100_000, 10_000, 3


def senders(fcm, report: Report):
    """CPU seconds per 10,000 messages and messages a second; medians of three interleaved rounds."""
    with tempfile.TemporaryDirectory() as folder:
        messages = report.scaled(MESSAGES)
        commands = _commands(fcm, Path(folder), messages)
        rounds = [_round(fcm, commands, messages, report.scaled(SDK_MESSAGES)) for _ in range(ROUNDS)]
    figures = {
        name: [median(column) for column in zip(*(one[name] for one in rounds), strict=True)] for name in rounds[0]
    }
    sdk, (ours, rate, operations) = figures["firebase-admin"][0], figures["Pushahead, all of it"]
    report.table(
        ["sender", "CPU s per 10,000", "times less than the SDK", "messages a second"],
        [[name, f"{row[0]:.2f}", f"{sdk / row[0]:.1f}", f"{row[1]:,.0f}"] for name, row in figures.items()],
    )
    report.target("times less CPU than firebase-admin", sdk / ours, at_least=10)
    report.target("messages a second from one worker", rate, at_least=3_000)
    report.target("Firestore operations per 1,000 recipients", operations, at_most=8)
    if go := figures.get("Go net/http"):
        report.target("CPU of `send` over Go's", figures["Pushahead, `send` alone"][0] / go[0], at_most=1.2)


def _round(fcm, commands, messages, sdk_messages):
    with deployed(fcm, **FULL_RATE) as product:
        cost = product.measure(tokens(messages), messages)
    figures = {
        "Pushahead, all of it": (cost.per_10k(cost.all_cpu), fcm.rate(), cost.operations_per_1000),
        "Pushahead, `send` alone": (cost.per_10k(cost.send_cpu), fcm.rate()),
    }
    _, output = _run(
        fcm, [sys.executable, "-m", "tests.bench.others.sdk", fcm.url, fcm.certificate, sdk_messages], sdk_messages
    )
    figures["firebase-admin"] = (float(output) / sdk_messages * 10_000, fcm.rate())
    for name, command in commands.items():
        figures[name] = (_run(fcm, command, messages)[0] / messages * 10_000, fcm.rate())
    return figures


def _commands(fcm, folder, messages):
    body, url, commands = folder / "body.json", f"{fcm.url}/v1/projects/bench/messages:send", {}
    body.write_text(json.dumps({"message": {"token": tokens(1)[0], **MESSAGE}}))
    if shutil.which("go"):
        source, offline = Path(__file__).with_name("others") / "plain.go", {"GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
        subprocess.run(["go", "build", "-o", folder / "plain", source], check=True, env=os.environ | offline)
        commands["Go net/http"] = [folder / "plain", url, fcm.certificate, body, messages, IN_FLIGHT]
    if shutil.which("h2load"):
        commands["h2load"] = ["h2load", "-n", messages, "-c", IN_FLIGHT // 100, "-m", 100, "-d", body, url]
    return commands


def _run(fcm, command, messages):
    fcm.reset()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert fcm.stats()["requests"] == messages
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output
