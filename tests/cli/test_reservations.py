import csv
import io
import json
import re

import pytest

from tests.support.product import DAY, MINUTE, tokens
from tests.support.reservations import titles
from tests.support.triggers import give_phones, pushed, put_trigger, tell
from tests.web.console.visitor import Visitor

PUSH = ("--token", "ok-1", "--title", "Sale")


def test_edit_pause_resume_and_cancel(run, product):
    id, other = product.book(in_seconds=DAY), product.book(in_seconds=2 * DAY)
    edited = run.json("edit", id, "--title", "Fixed", "--set", "message.data.post=null", "--if-revision", 1)
    assert edited["message"]["notification"] == {"title": "Fixed", "body": "Today only"}
    assert not edited["message"].get("data")
    assert "412" in run("edit", id, "--name", "x", "--if-revision", 1, exits=1).stderr
    run("edit", id, exits=2)
    for verb, status in (("pause", "paused"), ("resume", "enqueued"), ("cancel", "cancelled")):
        assert run.json(verb, id)["status"] == product.get(id)["status"] == status
    assert [found["id"] for found in run.json("list")] == [other, id]
    assert [found["id"] for found in run.json("list", "--status", "cancelled", "--status", "sent")] == [id]
    shortened = run("list", "--limit", 1, "--earliest-first")
    assert id in shortened.stdout and other not in shortened.stdout and "--limit" in shortened.stderr


def test_resume_all_takes_only_what_a_set_up_error_paused(run, product):
    product.fcm.script = lambda *_: "forbidden"
    broken, held = product.book(["ok-1"]), product.book(["ok-2"], MINUTE)
    product.verb(held, "pause")
    product.advance(1)
    assert re.search(r"Status +paused\n", run("watch", broken, exits=1).stdout)
    product.fcm.script = None
    assert [resumed["id"] for resumed in run.json("resume", "--all")] == [broken]
    product.advance(2 * MINUTE)
    assert [product.get(id)["status"] for id in (broken, held)] == ["sent", "paused"]
    run("resume", exits=2)


def test_a_triggers_send_that_paused_itself_is_resumed_with_the_rest(run, product):
    give_phones(product, "ann")
    put_trigger(product, "sold", "item_sold")
    product.fcm.script = lambda *_: "forbidden"
    tell(product, "item_sold")
    product.advance(5)
    product.fcm.script = None

    assert [it["trigger"] for it in run.json("list", "--paused-by", "setup")] == ["sold"]
    run("resume", "--all")
    assert pushed(product, 2 * MINUTE) == ["Hello"]


def test_what_a_restore_paused_is_listed_resumed_and_cancelled_together(run, product):
    product.settings(paused=True)
    overdue, draft = {product.book([it]) for it in tokens(2)}, product.book(paused=True)
    assert "still being checked" in run("check-restore").stdout
    product.advance(1)
    assert {it["id"] for it in run.json("list", "--paused-by", "restore")} == overdue
    run("cancel", "--all", exits=2)
    assert {it["id"] for it in run.json("cancel", "--all", "--paused-by", "restore")} == overdue
    assert [it["id"] for it in run.json("resume", "--all", "--paused-by", "person")] == [draft]


def test_watch_follows_a_send_and_says_when_all_sending_is_paused(run, front, product):
    id = product.book(tokens(2))
    product.settings(paused=True)

    def lift(forward):
        answer = forward()
        product.settings(paused=False)
        product.advance(MINUTE)
        return answer

    front.script = [None, None, lift]
    watched = run("watch", id, "--interval", 0.05, "--json")
    assert "all sending is paused" in watched.stderr
    assert json.loads(watched.stdout)["counts"]["accepted"] == 2


def test_watch_fails_when_the_send_does(run, product):
    failed, cancelled = product.book(["unregistered-1"]), product.book(in_seconds=DAY)
    expired = product.book(delivery={"expires_after_seconds": MINUTE})
    product.verb(cancelled, "cancel")
    product.verb(expired, "pause")
    product.advance(10 * MINUTE)
    statuses = [run.json("watch", id, exits=1)["status"] for id in (failed, cancelled, expired)]
    assert statuses == ["failed", "cancelled", "expired"]


def test_results_as_a_table_json_and_csv(run, product):
    id = product.book(["=1+1", "unregistered-1", *tokens(1)])
    product.advance(1)
    assert tokens(1)[0] in run("results", id).stdout
    assert [result["reason"] for result in run.json("results", id, "--outcome", "failed")] == ["UNREGISTERED"]
    exported = run("results", id, "--csv").stdout_bytes
    assert exported == product.call("GET", f"/v1/reservations/{id}/results?format=csv").content
    assert "'=1+1" in [row["address"] for row in csv.DictReader(io.StringIO(exported.decode()))]
    assert list(map(json.loads, run("results", id, "--ndjson").stdout.splitlines())) == product.results(id)
    many = run("results", product.book(tokens(1_001), DAY), "--csv").stdout
    assert (many.count("address"), many.count("\n")) == (1, 1_002)


def test_users_text_stays_text(run, product):
    id = product.book(in_seconds=DAY, name="[red]x[/blue] :smile: \x1b[2J\x9b\n\u202eend")
    for shown in (run("show", id).stdout, run("list").stdout):
        assert r"[red]x[/blue] :smile: \x1b[2J\x9b\n\u202eend" in shown
    assert run("show", id, "--json").stdout.isascii()


def test_schedules(run, product):
    id = run.json("schedules", "create", "--cron", "0 9 * * *", "--time-zone", "Asia/Tokyo", *PUSH)["id"]
    assert "09:00:00 Asia/Tokyo" in run("schedules", "list").stdout
    run("schedules", "edit", id, "--cron", "30 8 * * *")
    assert "08:30:00 Asia/Tokyo" in run("schedules", "show", id).stdout
    assert [run.json("schedules", verb, id)["status"] for verb in ("pause", "resume")] == ["paused", "active"]
    product.advance(DAY + MINUTE)
    assert run.json("list", "--schedule", id, "--status", "sent")
    run("schedules", "delete", id)
    assert run.json("schedules", "list") == []


@pytest.mark.slow
def test_a_draft_is_booked_again_amended_and_listed_in_the_history(run, product):
    booking = ("book", "--id", "sale", "--at", "now", "--token", "flaky-1", "--title", "Slae", "--paused")
    booked = run.json(*booking, "--track")
    assert (booked["status"], booked["track"]) == ("paused", True)
    assert "paused (draft)" in run("show", "sale").stdout and "paused (draft)" in run("list").stdout
    assert run.json(*booking)["revision"] == 2
    run("cancel", "sale")
    assert [run.json(*booking, *flag)["status"] for flag in ((), ("--rebook",))] == ["cancelled", "paused"]
    run("resume", "sale")
    product.advance()
    assert run.json("amend", "sale", "--title", "Sale", "--if-revision", "3")["status"] == "sending"
    product.advance(MINUTE)
    assert titles(product) == ["Sale"]
    actions = [it["action"] for it in run.json("history", "sale")]
    assert actions == ["amended", "resumed", "rebooked", "cancelled", "edited"]
    assert all(word in run("history").stdout for word in ("amended", '"Slae"', '"Sale"'))


def test_a_revision_guards_each_change_and_undoes_another_keys_cancel(run, product):
    booking = ("book", "--id", "sale", "--at", "now", "--all-devices", "--title", "Slae", "--paused")
    run(*booking, "--set", 'locales={"ja": {"title": "セール"}}')
    assert "locales.ja.title" in run("amend", "sale", "--title", "Sale").stderr
    for verb in ("resume", "pause", "cancel"):
        assert "stale_revision" in run(verb, "sale", "--if-revision", "1", exits=1).stderr
    Visitor(product.url, "local").get("/console/reservations/sale").press("Cancel this push")
    assert run.json(*booking, "--rebook")["status"] == "cancelled"
    assert run.json(*booking, "--undo-cancel", "--if-revision", "2")["status"] == "paused"


def test_opens_are_reported_and_shown(run, product):
    id = product.book(tokens(1), track=True)
    product.advance()
    receipt = product.fcm.inbox()[0]["message"]["data"]["pushahead"]
    assert run.json("opens", receipt) == {"recorded": 1, "expired": 0}
    assert re.search(r"Opened\W+1\b", run("show", id).stdout)
    assert "yes" in run("results", id).stdout
    header, row = run("results", id, "--all-columns").stdout.splitlines()
    assert header.endswith(",opened") and row.endswith(",true")
