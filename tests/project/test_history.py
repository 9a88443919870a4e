"""Who changed what."""

import json
from functools import partial

import pytest

from pushahead.local.faults import Fault
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.project.history import TOO_LONG, Change
from pushahead.schedules import edit
from tests.support.audiences import register
from tests.support.faults import deciding, once, writes_to
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import ALL, send, titled
from tests.support.schedules import schedule


def history(product, query=""):
    return product.items(f"/v1/history?{query}")


def actions(product, query=""):
    return [it["action"] for it in history(product, query)]


def test_each_change_is_listed_once_newest_first_without_addresses(product):
    send(product, ["ok-plain"])
    id = product.book(["secret-1"], HOUR, message=titled("Slae"))
    assert history(product) == []
    product.ok("PATCH", f"{ALL}/{id}", {"message": titled("Sale"), "to": {"tokens": ["secret-2"]}})
    product.ok("PATCH", f"{ALL}/{id}", {"to": {"users": ["secret-3"]}})
    product.ok("POST", f"{ALL}/{id}/amend", {"message": titled("Sale!")})
    for verb in ("pause", "pause", "resume", "cancel", "cancel"):
        product.verb(id, verb)
    found = history(product, f"reservation_id={id}")
    assert [it["action"] for it in found] == ["cancelled", "resumed", "paused", "amended", "edited", "edited"]
    assert found[-1]["changes"] == {
        "message": {"before": titled("Slae"), "after": titled("Sale")},
        "to": {"before": {"tokens": 1}, "after": {"tokens": 1}},
    }
    assert ({it["by"] for it in found}, "secret" in json.dumps(found)) == ({product.get(id)["created_by"]}, False)
    first = product.ok("GET", "/v1/history?limit=4")
    assert first["items"] + product.ok("GET", f"/v1/history?cursor={first['next_cursor']}")["items"] == found


@pytest.mark.stand_in
@pytest.mark.parametrize("fault", [Fault.BEFORE, Fault.AFTER])
def test_a_failed_commit_neither_loses_nor_doubles_an_entry(product, fault):
    id = product.book(in_seconds=HOUR)
    happened = once(product, partial(writes_to, "history"), lambda: fault)
    assert product.ok("PATCH", f"{ALL}/{id}", {"name": "New"})["revision"] == 2
    assert (happened(), actions(product)) == (True, ["edited"])


@pytest.mark.stand_in
def test_settings_are_recorded_but_the_emergency_stop_does_not_depend_on_it(product, impatient):
    for _ in range(2):
        product.settings(max_workers=3)
    with deciding(product, lambda rpc, request: Fault.BEFORE if writes_to("history", rpc, request) else None):
        assert product.settings(paused=True)["paused"]
    assert [it["changes"] for it in history(product)] == [{"max_workers": {"before": 8, "after": 3}}]


def test_a_schedule_is_recorded_and_logged_and_its_runs_name_the_last_editor(product):
    path = schedule(product)
    id = path.rpartition("/")[2]
    edited = edit.patch(id, {"name": "Digest"}, product.local.cloud, if_match=None, by=Caller(name="editor"))
    product.advance_to(edited.next_runs(current_settings(product.local.cloud), product.now())[0].isoformat())
    product.advance(MINUTE)
    assert [run["created_by"] for run in product.items(ALL)] == ["editor"]
    for method, ending in (("POST", "/pause"), ("POST", "/resume"), ("DELETE", "")):
        product.ok(method, path + ending)
    expected = ["created", "edited", "paused", "resumed", "deleted"]
    assert actions(product, f"schedule_id={id}")[::-1] == expected
    assert [line["action"] for line in product.events("schedule.changed")] == expected


def test_an_erasure_is_recorded_and_takes_the_persons_text_out(product):
    register(product, {"token": "ok-1", "user_id": "annika"}, {"token": "ok-2"})
    for to in ({"users": ["annika"]}, {"tokens": ["ok-1"]}):
        id = product.book(to, HOUR, message=titled("Private"))
        product.ok("PATCH", f"{ALL}/{id}", {"message": titled("Other"), "to": {"topic": "news"}})
    for id in (f"{ALL}/{product.book({'users': ['annika']}, HOUR)}", schedule(product, to={"users": ["annika"]})):
        product.ok("PATCH", id, {"name": "Private"})
    product.ok("PATCH", f"{ALL}/{product.book({'users': ['annika', 'bo']}, HOUR)}", {"name": "Shared"})
    product.ok("DELETE", "/v1/users/annika?everything=true")
    product.ok("DELETE", "/v1/devices?address=ok-2")
    found = history(product)
    assert [word in json.dumps(found) for word in ("Private", "annika", "ok-", "Shared")] == [False, False, False, True]
    erasures = [(it["action"], it["changes"]["devices"]["before"]) for it in found if "erased" in it["action"]]
    assert (erasures, len(product.events("privacy.erased"))) == ([("device_erased", 1), ("user_erased", 1)], 2)


def test_an_entry_lasts_as_long_as_its_reservation(product):
    product.settings(retention_days=1)
    id = product.book(in_seconds=4 * DAY)
    product.ok("PATCH", f"{ALL}/{id}", {"name": "New"})
    product.advance(3 * DAY)
    assert actions(product) == ["edited"]
    product.advance(5 * DAY)
    assert (product.call("GET", f"{ALL}/{id}").status_code, actions(product)) == (410, [])


def test_an_entry_never_outgrows_a_document():
    change = Change(id="1", at="2030-01-01T00:00:00Z", by=Caller(name="cms"), action="edited")
    changes = change.between({"name": "a", "locales": "あ" * 200_000}, {"name": "b", "locales": "い" * 200_000}).changes
    assert (changes["name"].after, changes["locales"].after) == ("b", TOO_LONG)
