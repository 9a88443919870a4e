"""The code and infra/ agree."""

import re
from datetime import UTC, datetime
from typing import get_args

from cronsim import CronSim

from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.cloud.tasks import DISPATCH_DEADLINE_SECONDS
from pushahead.cloud.wakes import Queue
from pushahead.local import scheduler, tasks
from pushahead.operations.doctor.probes import ROUND_TRIP_SECONDS
from pushahead.project.settings import Settings
from pushahead.project.settings_input import SettingsPatch
from pushahead.reservations.shards import LEASE_SECONDS
from pushahead.web.entry import APPS
from pushahead.web.workers import sweep_app
from tests.deployment.functions import ROOT
from tests.deployment.terraform import SETTINGS, source, table

FUNCTIONS, QUEUES, JOBS = (table("limits.tf", name) for name in ("functions", "queue_ceilings", "jobs"))
ENVIRONMENT = dict(re.findall(r"^    (PUSHAHEAD_\w+) += (.*)", source("functions.tf"), re.M))
SECRETS = {secret["variable"] for secret in table("secrets.tf", "secrets").values()}
FOR_STAND_INS = {
    "FIRESTORE_EMULATOR_HOST",
    "PUSHAHEAD_FIREBASE_KEYS_URL",
    *(f"PUSHAHEAD_{name}" for name in ("TASKS_EMULATOR_HOST", "FCM_URL", "APNS_URL", "CA_FILE", "CLOCK_FILE")),
}
WORKER_MIB, WORKER_PER_SECOND, UPLOAD_MIB = 256, 5_000, 600
SMALL_QUOTA_CPUS, SMALL_QUOTA_MIB = 20, 40 * 1024


def test_every_setting_is_set_and_no_other():
    assert ENVIRONMENT.keys() | SECRETS == SETTINGS.keys() - FOR_STAND_INS
    assert {name for name, field in SETTINGS.items() if field.is_required()} <= ENVIRONMENT.keys()


def test_every_secret_setting_comes_from_secret_manager():
    assert {name for name, field in SETTINGS.items() if "SecretStr" in str(field.annotation)} == SECRETS
    assert not SECRETS & ENVIRONMENT.keys()


def test_every_entry_point_is_deployed():
    assert {function["entry_point"] for function in FUNCTIONS.values()} == APPS.keys()


def test_each_queue_exists_and_its_setting_names_it():
    assert QUEUES.keys() == set(get_args(Queue))
    for queue in QUEUES:
        assert ENVIRONMENT[f"PUSHAHEAD_{queue.upper()}_QUEUE"] == f'google_cloud_tasks_queue.queue["{queue}"].name'


def test_nothing_is_cut_off_while_it_may_still_be_working():
    assert WORK_SECONDS < LEASE_SECONDS <= FUNCTIONS["send"]["timeout_seconds"] == DISPATCH_DEADLINE_SECONDS
    for job in JOBS.values():
        assert 2 * WORK_SECONDS <= FUNCTIONS["sweep"]["timeout_seconds"] <= job["deadline_seconds"]
    assert FUNCTIONS["api"]["timeout_seconds"] >= 2 * ROUND_TRIP_SECONDS


def test_the_sizes_carry_the_settings():
    send, api, defaults = FUNCTIONS["send"], FUNCTIONS["api"], Settings()
    most_workers = SettingsPatch.model_json_schema()["properties"]["max_workers"]["le"]
    assert QUEUES["bulk"]["concurrent"] > most_workers
    assert defaults.max_workers / send["concurrency"] * WORKER_PER_SECOND >= defaults.max_per_second
    assert send["memory_mib"] > send["concurrency"] * WORKER_MIB
    assert api["memory_mib"] > api["concurrency"] * UPLOAD_MIB


def test_the_defaults_fit_a_small_quota():
    assert sum(function["instances"] for function in FUNCTIONS.values()) <= SMALL_QUOTA_CPUS
    assert sum(function["instances"] * function["memory_mib"] for function in FUNCTIONS.values()) <= SMALL_QUOTA_MIB


def test_nothing_waits_for_a_binding_that_an_organization_may_refuse():
    files = (ROOT / "infra").glob("*.tf")
    assert [file.name for file in files if "google_cloud_run_v2_service_iam_binding." in file.read_text()] == []


def test_ci_runs_the_python_that_is_deployed():
    major, minor = re.search(r'runtime += "python(\d)(\d+)"', source("functions.tf")).groups()
    assert f"CI_PYTHON:-{major}.{minor}}}" in (ROOT / ".ci" / "run").read_text()


def test_the_jobs_call_routes_that_exist(product):
    routes = {rule.endpoint: rule.rule for rule in sweep_app(product.local.cloud).url_map.iter_rules()}
    assert {name: job["path"] for name, job in JOBS.items()} == routes


def test_the_local_cloud_keeps_the_deployments_times():
    midnight = datetime(2027, 1, 1, tzinfo=UTC)
    sweeps, repairs = (CronSim(JOBS[name]["schedule"], midnight) for name in ("sweep", "repair"))
    first = scheduler.SWEEP_TIME_OF_DAY
    assert [(next(sweeps) - midnight).total_seconds() for _ in range(2)] == [first, first + scheduler.DAY]
    assert (next(repairs) - midnight).total_seconds() == scheduler.REPAIR_INTERVAL
    assert {job["deadline_seconds"] for job in JOBS.values()} == {scheduler.ATTEMPT_DEADLINE}
    assert f"min_backoff = {tasks.BACKOFF_MIN}, max_backoff = {tasks.BACKOFF_MAX}," in source("limits.tf")


def test_every_variable_is_documented():
    page = (ROOT / "docs" / "reference" / "configuration.md").read_text()
    assert [name for name in re.findall(r'variable "(\w+)"', source("variables.tf")) if f"`{name}`" not in page] == []


def test_no_two_names_give_one_resource_name():
    """That takes an ending which is another's with a word in front: `app` + `-x-y` is also `app-x` + `-y`."""
    accounts = re.findall(r'^    (\w+) += "', source("iam.tf").partition("}")[0], re.M)
    metrics = [*table("metrics.tf", "metrics"), "gateway_refusals", "failed_hooks"]
    families = [accounts, FUNCTIONS, QUEUES, JOBS, table("secrets.tf", "secrets"), metrics]
    clashes = {(a, b) for endings in families for a in endings for b in endings if re.search(f"[-_]{b}$", a)}
    assert clashes == {("sweep_overdue", "overdue")}  # metrics.tf avoids this one.
    longest_name = int(re.search(r"must be 2 to (\d+) lower-case", source("variables.tf"))[1])
    assert longest_name + len("-") + max(map(len, accounts)) <= 30


def test_only_a_deployments_own_functions_have_an_authoritative_binding():
    everything = "".join(file.read_text() for file in (ROOT / "infra").glob("*.tf"))
    assert re.findall(r'resource "(\w+_iam_(?:binding|policy))"', everything) == [
        "google_cloud_run_v2_service_iam_binding"
    ]
