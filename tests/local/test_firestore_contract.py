"""What the stand-in and Google's emulator must agree on."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from google.api_core.exceptions import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound

from tests.local.firestore_calls import connected, running_stand_in
from tests.support.emulator import find_emulator, running_emulator

EMULATOR = pytest.param("emulator", marks=[pytest.mark.emulator, pytest.mark.slow])
NOON = datetime(2027, 1, 1, 12, 0, 0, 123456, tzinfo=UTC)
ASCENDING_VALUES = [None, False, True, -(2**63), -1, 0, 1, 2**53, 2**53 + 1, NOON, "", "a", "a\0", "ab", "é"]
ASCENDING_IDS = [f"d{number:02}" for number in range(len(ASCENDING_VALUES))]


@pytest.fixture(scope="module", params=["stand-in", EMULATOR])
def host(request, tmp_path_factory):
    if request.param == "emulator" and not find_emulator():
        pytest.skip(
            "Google's Firestore emulator is not installed (it needs Java and gcloud's cloud-firestore-emulator)"
        )
    server = running_emulator() if request.param == "emulator" else running_stand_in(tmp_path_factory.mktemp("data"))
    with server as host:
        yield host


@pytest.fixture
def things(host):
    with connected(host) as things:
        yield things


@pytest.fixture
def mixed(things):
    things.fill(lacking={}, **{id: {"v": value} for id, value in zip(ASCENDING_IDS, ASCENDING_VALUES, strict=True)})
    return things


def test_values_come_back_as_written(things):
    fields = {"a": None, "b": True, "c": -7, "e": "é", "g": NOON, "h": ["x", "y"], "i": []}
    things.put("one", fields)
    assert things.get("one") == fields
    assert things.get("other") is None


def test_a_whole_update_replaces_and_a_masked_one_touches_only_its_fields(things):
    things.put("one", {"old": 1})
    things.put("one", {"kept": 1, "changed": 1, "dropped": 1})
    things.put("one", {"changed": 2}, mask=["changed", "dropped"])
    assert things.get("one") == {"kept": 1, "changed": 2}


def test_increments_start_from_zero_and_stop_at_the_largest_integer(things):
    things.put("one", {"count": 2, "text": "x", "large": 2**63 - 2})
    things.put("one", {}, mask=[], add={"count": -3, "text": 1, "large": 5, "new": 4})
    assert things.get("one") == {"count": -1, "text": 1, "large": 2**63 - 1, "new": 4}


def test_each_failed_precondition_has_its_code(things):
    stale = things.put("one", {"n": 1}, exists=False)
    things.put("one", {"n": 2}, update_time=stale)
    with pytest.raises(AlreadyExists):
        things.put("one", {}, exists=False)
    with pytest.raises(NotFound):
        things.put("absent", {}, exists=True)
    with pytest.raises(NotFound):
        things.commit({"delete": things.name("absent"), "current_document": {"exists": True}})
    for id in ("one", "absent"):
        with pytest.raises(FailedPrecondition):
            things.put(id, {}, update_time=stale)
        with pytest.raises(FailedPrecondition):
            things.commit({"delete": things.name(id), "current_document": {"update_time": stale}})


def test_a_failed_commit_leaves_nothing(things):
    things.fill(one={"n": 1})
    with pytest.raises(NotFound):
        things.commit(
            things.update("two", {"n": 1}), {"delete": things.name("one")}, things.update("absent", {}, exists=True)
        )
    assert things.ids(("n", "==", 1)) == ["one"]


def test_each_write_of_a_commit_sees_those_before_it(things):
    things.fill(replaced={"v": 1}, kept={"v": 1})
    things.commit(
        {"delete": things.name("replaced")},
        things.update("replaced", {"v": 2}),
        things.update("counted", {"v": 1}),
        things.update("counted", {}, mask=[], add={"v": 1}),
        things.update("fleeting", {"v": 2}),
        {"delete": things.name("fleeting")},
    )
    assert things.ids(("v", "==", 1)) == ["kept"]
    assert things.ids(("v", "==", 2)) == ["counted", "replaced"]
    assert [things.get(id) for id in ("replaced", "counted", "fleeting")] == [{"v": 2}, {"v": 2}, None]


def test_a_write_that_changes_nothing_keeps_its_time(things):
    first = things.put("one", {"a": 1, "b": 2})
    assert things.put("one", {"b": 2, "a": 1}) == first
    assert things.put("one", {"a": 1}, mask=["a"]) == first
    assert things.put("one", {"a": 2}) > first


def test_only_one_of_several_racing_claims_wins(things):
    version = things.put("one", {})

    def claim(worker):
        try:
            return bool(things.put("one", {"holder": worker}, update_time=version))
        except FailedPrecondition:
            return False

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(claim, range(4))) == 1


@pytest.mark.parametrize(
    ("id", "fields"),
    [
        pytest.param("__reserved__", {}, id="reserved id"),
        pytest.param("..", {}, id="dots"),
        pytest.param("a/b", {}, id="slash"),
        pytest.param("x" * 1501, {}, id="long id"),
        pytest.param("one", {"__reserved__": 1}, id="reserved field"),
        pytest.param("one", {"a": "x" * 600_000, "b": "x" * 600_000}, id="large document"),
    ],
)
def test_what_breaks_a_limit_is_refused(things, id, fields):
    with pytest.raises(InvalidArgument):
        things.put(id, fields)


def test_values_sort_by_type_then_value_and_a_lacking_field_is_left_out(mixed):
    assert mixed.ids(order=["v"]) == ASCENDING_IDS
    assert mixed.ids(order=["-v"]) == ASCENDING_IDS[::-1]


@pytest.mark.parametrize(
    ("where", "values"),
    [
        (("v", "<", 1), [-(2**63), -1, 0]),
        (("v", "<=", NOON), [NOON]),
        (("v", ">", 2**53), [2**53 + 1]),
        (("v", ">=", "a"), ["a", "a\0", "ab", "é"]),
        (("v", "==", 0), [0]),
        (("v", "==", None), []),
        (("v", "in", [None, "a"]), ["a"]),
        (("v", "<=", None), []),
        (("v", "in", ["ab", True, "absent"]), [True, "ab"]),
    ],
    ids=str,
)
def test_filters_match_only_their_own_type(mixed, where, values):
    assert [mixed.get(id)["v"] for id in mixed.ids(where)] == values


def test_an_array_that_holds_several_of_the_values_comes_once(things):
    things.fill(a={"tags": ["x", "y"]}, b={"tags": ["z"]}, c={"tags": ["y"]}, d={"tags": ["y", "x"]}, e={"tags": "x"})
    either = ("tags", "has any", ["x", "y"])
    assert (things.ids(either), things.totals(either)) == (["a", "c", "d"], {"count": 3})
    assert things.ids(either, order=["__name__"], cursor=["a~1"], limit=2) == ["c", "d"]
    with pytest.raises(InvalidArgument):
        things.ids(("tags", "has any", [str(n) for n in range(31)]))


def test_queries_follow_updates_and_deletes(things):
    things.fill(a={"tags": ["x", "x", "y"]}, b={"tags": ["x"]}, c={"tags": ["x"]}, d={"tags": "x"})
    things.commit(things.update("b", {"tags": ["y"]}), {"delete": things.name("c")})
    assert things.ids(("tags", "has", "x")) == ["a"]
    assert things.ids(("tags", "has", "y")) == ["a", "b"]


def test_equalities_combine_and_page_by_name(things):
    things.fill(**{f"d{n}": {"live": n != 4, "kind": n % 3, "tags": ["x"] if n % 2 == 0 else []} for n in range(10)})
    where = [("live", "==", True), ("tags", "has", "x"), ("kind", "in", [0, 1, 2])]
    assert things.ids(*where, order=["__name__"], limit=2) == ["d0", "d2"]
    assert things.ids(*where, order=["__name__"], cursor=["d2"]) == ["d6", "d8"]
    assert things.ids(*where, ("__name__", ">=", "d2"), ("__name__", "<", "d8")) == ["d2", "d6"]
    assert things.totals(*where) == {"count": 4}


def test_a_composite_orders_each_field_its_own_way(things):
    rows = {"a": (1, 0), "b": (2, 1), "c": (2, 0), "d": (3, 0), "e": (None, 0), "f": (2, 1)}
    things.fill(**{id: {"run": "r", "wake": wake, "number": number} for id, (wake, number) in rows.items()})
    run, order = ("run", "==", "r"), ["-wake", "number"]
    assert things.ids(run, ("wake", "<=", 2), order=order) == ["c", "b", "f", "a"]
    assert things.ids(run, order=order, cursor=[2, 0]) == ["b", "f", "a", "e"]
    assert things.ids(run, order=order, cursor=[2]) == ["a", "e"]


def test_a_descending_order_breaks_ties_by_descending_name(things):
    things.fill(a={"n": 1}, b={"n": 2}, c={"n": 2}, d={"n": 3})
    assert things.ids(("n", "<", 3), order=["-n"]) == ["c", "b", "a"]
    assert things.ids(order=["-n", "-__name__"], cursor=[2, "c"]) == ["b", "a"]


def test_select_keeps_only_the_named_fields(things):
    things.put("one", {"a": 1, "b": 2})
    assert [list(reply.document.fields) for reply in things.stream(select=["a"])] == [["a"]]
    assert [list(reply.document.fields) for reply in things.stream(select=["__name__"])] == [[]]


def test_aggregations_see_only_documents_with_every_summed_field(things):
    things.fill(
        a={"run": "r", "accepted": 1, "failed": 5},
        b={"run": "r", "accepted": 2, "failed": None},
        c={"run": "r", "accepted": 4},
        d={"run": "other", "accepted": 8, "failed": 1},
    )
    run = ("run", "==", "r")
    assert things.totals(run) == {"count": 3}
    assert things.totals(run, limit=2) == {"count": 2}
    assert things.totals(run, sums=["failed", "accepted"]) == {"count": 2, "sum_accepted": 3, "sum_failed": 5}
    assert things.totals(sums=["accepted"]) == {"count": 4, "sum_accepted": 15}
    assert things.totals(sums=["absent"]) == {"count": 0, "sum_absent": 0}


def test_a_local_cloud_adds_its_latency_in_front_of_a_firestore_that_is_already_running(host, start_product):
    local = start_product(config={"firestore_emulator_host": host}).local
    with connected(local.cloud.config.firestore_emulator_host, "demo-behind") as things:
        things.put("a", {"n": 1})
        local.network.set(read_ms=100, commit_ms=200)
        start = time.monotonic()
        with pytest.raises(AlreadyExists):
            things.put("a", {"n": 2}, exists=False)
        assert things.ids(("n", "==", 1)) == ["a"]
        assert time.monotonic() - start >= 0.3
    with connected(host, "demo-behind") as direct:
        assert direct.get("a") == {"n": 1}
