"""What the stand-in does and Google's emulator doesn't: indexes, billing, faults and a disk."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from google.api_core.exceptions import (
    FailedPrecondition,
    InvalidArgument,
    MethodNotImplemented,
    NotFound,
    ServiceUnavailable,
)

from pushahead.local.faults import Fault, Faults
from pushahead.local.sqlite_file import UnknownDataFormat
from pushahead.local.usage import Usage
from tests.local.firestore_calls import ONCE, composite, connected, running_stand_in

RUN = ("run", "==", "r")


@pytest.fixture
def usage():
    return Usage()


@pytest.fixture
def faults():
    return Faults()


@pytest.fixture
def things(tmp_path, usage, faults):
    with running_stand_in(tmp_path, usage, faults) as host, connected(host) as things:
        yield things


@pytest.mark.parametrize(
    ("where", "order", "needed"),
    [
        ([RUN, ("wake", "<", 1)], [], "run ASCENDING, wake ASCENDING"),
        ([RUN], ["-number"], "run ASCENDING, number DESCENDING"),
        ([RUN], ["wake", "-number"], "run ASCENDING, wake ASCENDING, number DESCENDING"),
        ([RUN, ("tags", "has", "x")], ["number"], "run ASCENDING, tags CONTAINS, number ASCENDING"),
        ([("payload", "==", "x")], [], "payload ASCENDING.*exemption"),
        ([], ["payload"], "payload ASCENDING.*exemption"),
    ],
)
def test_a_query_without_its_index_is_refused_and_names_it(things, where, order, needed):
    with pytest.raises(FailedPrecondition, match=rf"things \({needed}"):
        things.ids(*where, order=order)


def test_a_filtered_sum_needs_an_index_of_exactly_its_fields(things):
    with pytest.raises(FailedPrecondition, match="run ASCENDING, accepted ASCENDING, __name__"):
        things.totals(RUN, sums=["accepted"])


def test_an_index_declared_later_covers_older_documents(tmp_path):
    with running_stand_in(tmp_path) as host, connected(host, "demo") as things:
        things.fill(a={"run": "r", "n": 1}, b={"run": "r", "n": 2})
    indexes = {"indexes": [composite("run", "-n")]}
    with running_stand_in(tmp_path, indexes=indexes) as host, connected(host, "demo") as things:
        assert things.ids(RUN, order=["-n"]) == ["b", "a"]


def test_limits_on_requests_nested_arrays_and_index_entries(things):
    with pytest.raises(InvalidArgument, match="payload size"):
        things.fill(**{f"d{n}": {"payload": "x" * 1_000_000} for n in range(11)})
    nested = {"array_value": {"values": [{"array_value": {}}]}}
    with pytest.raises(InvalidArgument, match="array directly"):
        things.commit({"update": {"name": things.name("one"), "fields": {"a": nested}}})
    with pytest.raises(InvalidArgument, match="index entries"):
        things.put("one", {"tags": list(range(40_001))})


def test_too_many_aggregations_or_choices_are_refused(things):
    with pytest.raises(InvalidArgument):
        things.totals(sums=list("abcde"))
    with pytest.raises(InvalidArgument):
        things.ids(("n", "in", list(range(31))))


def test_what_pushahead_does_not_use_is_refused(things):
    with pytest.raises(MethodNotImplemented):
        things.client.begin_transaction({"database": things.database}, **ONCE)
    for id, fields in (("one/children/two", {}), ("one", {"n": 0.5}), ("one", {"n": b"x"}), ("one", {"n": {"a": 1}})):
        with pytest.raises(MethodNotImplemented):
            things.put(id, fields)
    for where, options in (
        ([("n", "!=", 1)], {}),
        ([RUN, ("number", "<", 1)], {"order": ["-wake", "number"]}),
        ([], {"order": ["n"], "cursor": [1], "before": True}),
    ):
        with pytest.raises(MethodNotImplemented):
            things.ids(*where, **options)


def test_operations_are_counted_as_google_bills_them(things, usage):
    things.fill(**{f"d{n}": {} for n in range(1002)})
    things.commit({"delete": things.name("d0")})
    with pytest.raises(NotFound):
        things.put("absent", {}, exists=True)
    things.fetch("d1", "absent")
    things.ids(limit=5)
    things.ids(RUN)
    things.totals()
    assert usage.totals() == {"reads": 2 + 5 + 1 + 2, "writes": 1002, "deletes": 1, "commits": 2, "tasks": 0}


@pytest.mark.parametrize(("fault", "stored"), [(Fault.BEFORE, None), (Fault.AFTER, {}), (Fault.MIDWAY, {})])
def test_a_fault_loses_the_request_or_only_the_reply(things, faults, fault, stored):
    faults.decide = lambda rpc, request: fault if rpc == "Commit" else None
    with pytest.raises(ServiceUnavailable):
        things.put("one", {})
    assert things.get("one") == stored


def test_a_stream_can_be_cut_halfway(things, faults):
    things.fill(a={}, b={}, c={}, d={})
    faults.decide = lambda rpc, request: Fault.MIDWAY
    received = []
    with pytest.raises(ServiceUnavailable):
        received.extend(things.stream())
    assert len(received) == 2


def test_a_commit_survives_kill_9_and_later_times_are_greater_even_if_the_clock_went_back(tmp_path):
    (tmp_path / "indexes.json").write_text("{}")
    serve = """if True:
        import pathlib, sys, time
        from pushahead.local import faults, firestore, usage
        time.time_ns = lambda: int((time.time() + 3600) * 1e9)
        folder = pathlib.Path(sys.argv[1])
        server = firestore.LocalFirestore(folder, usage.Usage(), faults.Faults(), folder / "indexes.json")
        print(server.start(), flush=True)
        sys.stdin.read()
    """
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", serve, tmp_path], env=environment, **pipes) as server:
        with connected(server.stdout.readline().strip(), "demo") as things:
            version = things.put("one", {"n": 1})
        server.kill()
    assert version.timestamp() > time.time()
    with running_stand_in(tmp_path) as host, connected(host, "demo") as things:
        assert things.put("one", {"n": 2}, update_time=version) > version


def test_data_in_an_unknown_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "firestore.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UnknownDataFormat, match="format 99"), running_stand_in(tmp_path):
        pass


def test_deleted_documents_count_toward_the_size_of_a_commit(things):
    ids = [f"d{number}" for number in range(11)]
    for id in ids:
        things.put(id, {"payload": "x" * 1_000_000})
    deletes = [{"delete": things.name(id)} for id in ids]
    with pytest.raises(InvalidArgument, match="too big"):
        things.commit(*deletes)
    assert things.totals() == {"count": 11}
    things.commit(*deletes[:10])
    assert things.totals() == {"count": 1}
