"""What an earlier release stored opens whole. If one of these fails, convert the old form: never edit a sample."""

import json
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from pkgutil import walk_packages
from string import ascii_lowercase
from unittest.mock import patch

import pytest

import pushahead
from pushahead.cloud import outages
from pushahead.cloud.chores import Chore
from pushahead.cloud.firestore import Query
from pushahead.cloud.records import FORMAT, Record
from pushahead.cloud.tasks import CHORES, TASK_FORMAT
from pushahead.cloud.wakes import Wakeful
from pushahead.cloud.writes import Write
from pushahead.gaurun.stats import COUNTERS
from pushahead.local import tasks
from pushahead.local.faults import Fault
from pushahead.local.firestore import storage
from pushahead.operations.doctor.probes import PROBE
from pushahead.operations.migrations.runner import Progress, migrate, unfinished
from pushahead.operations.wiring import SUBJECTS
from pushahead.project.current import current_settings
from tests.formats.documents import documents, edit_body
from tests.formats.samples import HERE, SAMPLES, pushes
from tests.support.clock import skip
from tests.support.faults import deciding
from tests.support.product import DAY, HOUR
from tests.support.reservations import ALL
from tests.support.tasks import body_of

pytestmark = pytest.mark.stand_in
QUICK = ("2", SAMPLES[-1].name)  # The last release's, and the latest.
each_sample = pytest.mark.parametrize(
    "sample", [pytest.param(it, id=it.name, marks=() if it.name in QUICK else pytest.mark.slow) for it in SAMPLES]
)
# Later formats are converted as they are read, so no migration has jobs to run on them.
WITH_JOBS = [sample for sample in SAMPLES if int(sample.name.rstrip(ascii_lowercase)) < 3]
each_sample_with_jobs = pytest.mark.parametrize("sample", WITH_JOBS, ids=lambda sample: sample.name)


def collections_of(base):
    for module in walk_packages(pushahead.__path__, "pushahead."):
        if module.name != "pushahead.__main__":
            import_module(module.name)
    own = {base.collection} if hasattr(base, "collection") else set()
    return own.union(*map(collections_of, base.__subclasses__()))


def cut_to(shape, value):
    """A later release may add fields to a reply."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: cut_to(shape[key], item) for key, item in value.items() if key in shape}
    if isinstance(shape, list) and isinstance(value, list) and len(shape) == len(value):
        return list(map(cut_to, shape, value))
    return value


def test_every_collection_and_kind_of_task_is_in_a_sample_and_so_is_todays_format(open_sample):
    collections = collections_of(Record) | {COUNTERS}
    stamps, alarms, chores = set(), set(), set()
    for sample in SAMPLES:
        local = open_sample(sample, migrate=False)[0].local
        stamps |= {
            (name, it.number("v")) for name in collections for it in local.cloud.store.firestore.find(Query(name))
        }
        alarms |= {(alarm["kind"], alarm["v"]) for alarm in map(body_of, local.tasks.waiting())}
        chores |= {alarm["id"] for alarm in map(body_of, local.tasks.waiting()) if alarm["kind"] == CHORES}
    assert {name for name, _ in stamps} == collections
    assert FORMAT in {format for _, format in stamps}
    assert alarms >= {(kind, TASK_FORMAT) for kind in collections_of(Wakeful) | {CHORES, PROBE}}
    assert chores >= {
        extension.name for subject in SUBJECTS for extension in subject.EXTENSIONS if isinstance(extension, Chore)
    }
    for name, version in (("firestore.sql", storage.FORMAT), ("tasks.sql", tasks.FORMAT)):
        scripts = [(sample / name).read_text(encoding="utf-8") for sample in SAMPLES]
        assert any(script.startswith(f"PRAGMA user_version = {version};") for script in scripts)


def lose_every_reply(product):
    replies = set()

    def decide(rpc, request):
        """Each call is made again, and then answered."""
        call = request.SerializeToString(deterministic=True)
        if rpc in ("Commit", "CreateTask") and call not in replies:
            replies.add(call)
            return Fault.AFTER
        return None

    with deciding(product, decide):
        migrate(product.local.cloud)
    assert not unfinished(current_settings(product.local.cloud, fresh=True))


def kill_it_again_and_again(product):
    """Each run gets one commit further than the one before, and then loses Firestore as a dead process would."""
    for commits in count(1):
        calls = count(1)
        with (
            deciding(product, partial(_dead_after, commits, calls)),
            patch.object(outages, "RETRY_SECONDS", 0),
            suppress(outages.Unavailable),
        ):
            migrate(product.local.cloud)
        if not unfinished(current_settings(product.local.cloud, fresh=True)):
            break
        # Stands for the lease running out. The clock must stay, for the sample's answers to hold.
        edit_body(product, Progress, "migrations", lambda body: body.update(leased_until=None))
    assert commits > 1
    product.log_lines.clear()


def _dead_after(commits, calls, rpc, _):
    return Fault.BEFORE if rpc == "Commit" and next(calls) > commits else None


@each_sample
def test_a_sample_reads_as_it_did_and_is_carried_to_the_end(open_sample, webhook, sample):
    """As in a deploy, the API answers from unmigrated data, and the first task to arrive migrates it."""
    carry_to_the_end(*open_sample(sample, migrate=False), webhook)


@each_sample_with_jobs
@pytest.mark.slow
def test_a_sample_is_whole_after_local_mode_has_migrated_it(open_sample, webhook, sample):
    product, expected = open_sample(sample)
    assert not unfinished(current_settings(product.local.cloud, fresh=True))
    carry_to_the_end(product, expected, webhook)


@each_sample_with_jobs
@pytest.mark.slow
@pytest.mark.parametrize("migrate_with_faults", [lose_every_reply, kill_it_again_and_again])
def test_a_sample_is_whole_after_its_migration_has_met_faults(open_sample, webhook, sample, migrate_with_faults):
    product, expected = open_sample(sample, migrate=False)
    migrate_with_faults(product)
    carry_to_the_end(product, expected, webhook)


def carry_to_the_end(product, expected, webhook):
    for replay in expected["replays"]:
        assert product.call("POST", **replay).status_code in (200, 202)
    for path, reply in expected["replies"].items():
        assert cut_to(reply, product.ok("GET", path)) == reply
    for path, status in expected["tombstones"].items():
        assert product.call("GET", path).status_code == status

    for paused in product.items(f"{ALL}?status=paused"):
        verb = "approve" if paused["paused_by"] == "approval" else "resume"
        product.ok("POST", f"{ALL}/{paused['id']}/{verb}", headers={"If-Match": str(paused["revision"])})
    product.advance_to(expected["all_over_at"])

    assert sorted([*push, times] for push, times in pushes(product).items()) == expected["pushes_to_come"]
    assert {arrival.status for arrival in product.fcm.requests + product.apns.requests} == {200}
    assert all(product.get(it["id"])["finished_at"] for it in product.items(ALL))
    # Notices go at least once, and a receiver drops repeats by their id.
    heard = list({call.headers["webhook-id"]: json.loads(call.body)["data"]["id"] for call in webhook.calls}.values())
    assert [heard.count(id) for id in expected["notices_to_come"]] == [1] * len(expected["notices_to_come"])
    assert not unfinished(current_settings(product.local.cloud, fresh=True))
    assert not product.local.tasks.waiting()
    assert not product.local.cloud.store.firestore.find(Query("orphans"))
    # A chore passes over a document that it can't read, and only the log shows it.
    assert [line for line in map(json.loads, product.log_lines) if line["severity"] == "ERROR"] == []


@each_sample
@pytest.mark.slow
def test_a_sample_that_is_opened_after_its_tasks_have_lapsed_sends_what_is_still_to_come(open_sample, sample):
    product, expected = open_sample(sample)
    skip(product, 40 * DAY)
    assert not product.local.tasks.waiting()
    far_off = [it["id"] for it in product.items(f"{ALL}?status=pending")]
    opened_on = product.now().date()
    product.advance_to(expected["all_over_at"])
    product.advance(HOUR)  # A jump has only one repair, at its end, and what that starts takes time.
    far_off += [it["id"] for it in product.items(f"{ALL}?origin=trigger&from={opened_on}")]
    assert far_off and {product.get(id)["status"] for id in far_off} == {"sent"}
    assert pushes(product).total() == sum(product.counts(id)["accepted"] for id in far_off)
    assert all([*push, times] in expected["pushes_to_come"] for push, times in pushes(product).items())
    assert [it["id"] for it in product.items(ALL) if not (it["finished_at"] or it["lacks"])] == []


@pytest.mark.parametrize("sent_by", ["backend", "app"])
def test_a_receipt_that_was_issued_before_the_upgrade_still_counts(open_sample, sent_by):
    product, expected = open_sample(HERE / "2")
    opened = product.get("trial")["variant_counts"]
    product.local.cloud.store.commit(*(Write("opens", it.key, None) for it in documents(product, "opens")))
    assert product.get("trial")["variant_counts"] != opened
    for replay in expected["replays"]:
        if sent_by == "backend":
            product.ok("POST", **replay)
        elif replay["path"] == "/v1/opens":
            (receipt,) = replay["body"]["receipts"]
            assert product.call("POST", "/v1/app/opens", {"receipt": receipt}, key=None).status_code == 204
    assert product.get("trial")["variant_counts"] == opened
