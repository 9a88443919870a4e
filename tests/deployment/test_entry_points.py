"""The bundle's entry points, under the real functions-framework command."""

import json
import shutil
import subprocess
import sys
from functools import partial

import pytest

from pushahead.local.cloud import LocalCloud, Options
from tests.deployment.functions import build_bundle, deployed, send_one_push
from tests.support.function_process import FUNCTIONS, FunctionProcess
from tests.support.product import DAY, Product


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    with LocalCloud(tmp_path_factory.mktemp("data"), Options(background=False)) as local:
        yield Product(local, [])


# One test, since starting the three is most of its cost and parallel workers would each pay it.
@pytest.mark.slow
def test_the_bundle_serves_all_three_functions(cloud, tmp_path):
    shutil.unpack_archive(build_bundle(tmp_path / "bundle.zip"), tmp_path / "source")
    with deployed(cloud, tmp_path / "source") as functions:
        api, sweep, send = (functions[name] for name in ("create_reservation", "sweep", "send"))
        id = send_one_push(cloud, functions)
        assert api.get(id)["status"] == "sent"
        check_bodies(api)
        check_that_the_api_is_only_the_api(api)
        check_the_sweep(cloud, api, sweep)
        assert send.call("GET", f"/v1/reservations/{id}").status_code == 404
        assert sweep.call("GET", f"/v1/reservations/{id}").status_code == 404
        for function in functions.values():
            assert all("event" in json.loads(line) for line in function.output().splitlines())


def check_bodies(api):
    lines = [f"token-{number}\n".encode() for number in range(20_000)]
    assert api.ok("POST", "/v1/audiences", b"".join(lines), {"Content-Type": "text/plain"})["count"] == 20_000
    too_large = api.call("POST", "/v1/reservations", b" " * 31_000_000, {"Content-Type": "application/json"})
    assert (too_large.status_code, too_large.json()["code"]) == (413, "too_large")
    # Refused before it is read, and the caller must still hear why.
    assert api.call("POST", "/v1/audiences", b"x" * 20_000_000, key="wrong").status_code == 401


def check_that_the_api_is_only_the_api(api):
    task = {"v": 1, "kind": "chores", "id": "sweep"}
    for path in ("/", "/repair", "/send", "/sweep", "/_local/clock"):
        assert api.call("POST", path, task).status_code in (404, 405)
    assert api.call("GET", "/v1/app/devices/7b1f0c52-9a0e-4a56-8a53-0d6f3f6d2c11").status_code == 404
    assert "sweep.finished" not in api.output()
    assert "repair.finished" not in api.output()


def check_the_sweep(cloud, api, sweep):
    id = api.book(in_seconds=30 * DAY)
    cloud.local.scheduler.enabled = False
    cloud.advance(2 * DAY)
    assert api.get(id)["status"] == "pending"
    assert sweep.ok("POST", "/") == {"promoted_reservations": 1}
    assert api.get(id)["status"] == "enqueued"
    sweep.ok("POST", "/repair")
    assert '"event": "repair.finished"' in sweep.output()


@pytest.mark.parametrize(
    ("target", "name", "value"),
    [
        ("create_reservation", "PUSHAHEAD_API_KEYS", "cms:owner:s3cret"),
        ("sweep", "PUSHAHEAD_PROJECT", ""),
        ("send", "PUSHAHEAD_APNS_KEY", ""),
        ("send", "PUSHAHEAD_NOTICES", "slack"),
    ],
)
def test_a_missing_or_wrong_setting_stops_a_function_and_is_named(cloud, tmp_path, target, name, value):
    with FunctionProcess(target, cloud.local.environment() | {name: value}, tmp_path / "log") as function:
        assert function.process.wait(60) == 1
    output = (tmp_path / "log").read_text()
    (logged,) = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
    assert (logged["event"], logged["function"]) == ("function.misconfigured", target)
    assert name in logged["cause"]
    assert "s3cret" not in output
    assert "Traceback" not in output


@pytest.mark.slow
def test_a_cold_start_loads_no_page_of_the_console_and_no_reader_of_files(cloud):
    code = "import sys, main; main.create_reservation, main.send; print(*sys.modules)"
    run = partial(subprocess.run, cwd=FUNCTIONS, env=cloud.local.environment(), text=True, check=True)
    loaded = set(run([sys.executable, "-c", code], stdout=subprocess.PIPE).stdout.split())
    assert "pushahead.booking.book" in loaded
    assert not loaded & {"pushahead.web.console.pages", "pushahead.people.files.reading", "pushahead.web.api.openapi"}
