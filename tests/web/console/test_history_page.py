"""The history names what it is about, and each of its lines reads as plain words."""

import pytest

from pushahead.cloud.writes import overwriting
from pushahead.project.callers import Caller
from pushahead.project.history import Change
from tests.support.audiences import register
from tests.support.erasure import ANN, PRIVATE, SECRET, erase, erase_and_die, register_ann, traces
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import ALL, titled
from tests.support.schedules import schedule
from tests.support.trials import trial, tried
from tests.support.triggers import put_trigger


@pytest.fixture
def latest(product, editor):
    """The newest entry's action and lines. The clock then moves, so that the next is newer."""

    def read():
        entry = editor.get("/console/history").one(id="history").all("li")[0]
        product.advance(1)
        return [entry.one("strong").text, *(it.text for it in entry.all("p")[1:])]

    product.without_chores()
    return read


def subjects(visitor, query=""):
    """Each one's words, and whether it is a link."""
    page = visitor.get(f"/console/history{query}")
    assert all(visitor.get(it["href"]).status == 200 for it in page.one(id="page").all("a"))
    return {(it.text, bool(it.all("a"))) for it in page.all(**{"class": "subject"})}


def test_it_names_each_subject_and_links_only_those_that_exist(product, editor):
    product.without_chores().verb(product.book(in_seconds=DAY), "pause")
    schedule(product, name="Morning news")
    for deleted in (schedule(product, message=titled("Evening news")), schedule(product, name="Digest")):
        product.advance(1)
        product.ok("DELETE", deleted)
    put_trigger(product, "cart", "cart", "Still there?")
    product.advance(1)
    product.ok("DELETE", "/v1/triggers/cart")
    assert subjects(editor) == {
        ("Push “Spring sale”", True),
        ("Schedule “Morning news”", True),
        ("Schedule “Evening news” (deleted)", False),
        ("Schedule “Digest” (deleted)", False),
        ("Trigger cart “Still there?” (deleted)", False),
    }
    for query in (f"?schedule_id={deleted.rpartition('/')[2]}", "?trigger=cart", "?reservation_id=never"):
        assert subjects(editor, query) == set()


def test_an_erasure_takes_a_name_out_of_it(product, editor):
    register_ann(product.without_chores())
    theirs = {"to": {"users": [ANN]}, **PRIVATE}
    product.verb(product.book(in_seconds=DAY, **theirs), "pause")
    schedule(product, **theirs)
    product.ok("DELETE", schedule(product, **theirs))
    product.ok("DELETE", schedule(product, **theirs | {"name": None}))
    assert SECRET in editor.get("/console/history").text
    product.advance(1)
    erase(product)
    assert SECRET not in editor.get("/console/history").text
    assert not traces(product)


def test_so_does_one_that_was_unfinished_when_the_schedule_was_deleted(product):
    register_ann(product)
    path = schedule(product, to={"users": [ANN]}, **PRIVATE)
    erase_and_die(product)
    product.advance(1)
    product.ok("DELETE", path)
    product.advance(2 * DAY)
    assert not traces(product)


@pytest.mark.slow
def test_it_says_how_a_trial_went_on(product, editor, latest):
    texts = {"variants": {"a": {}, "b": {}}, "trial": trial("ask")}
    for body, words in ((None, "what the trial sent"), ({"variant": "b"}, "variant “b”")):
        id = tried(product, tokens(20), **texts)
        product.advance(HOUR)
        product.ok("POST", f"{ALL}/{id}/resume", body)
        assert latest() == ["Trial continued", f"The rest get: {words}"]


def test_the_lines_about_a_push(product, latest):
    path = f"{ALL}/{product.book(in_seconds=DAY, time_zone='UTC')}"
    quiet = {"from": "22:00", "to": "07:00"}
    delivery = {"guarantee": "at_most_once", "avoid_peaks": True, "max_per_second": 5, "quiet_hours": quiet}
    more = {"track": True, "trial": trial(), "variants": {"a": {}, "b": {"message": titled("B")}}}
    product.ok("PATCH", path, {"to": {"tokens": ["ok-2"]}, "delivery": delivery} | more)
    assert latest() == [
        "Edited",
        "Guarantee: from at least once to at most once",
        "Messages a second: from no limit to 5",
        "Avoid peaks: from as in Settings to yes",
        "Quiet hours: from none to 22:00\N{EN DASH}07:00",
        "To: changed, and still 1 FCM token",
        "Count opens: from no to yes",
        "Trial: from none to “25% get it first. After 1 h, the rest get it, unless someone has stopped it.”",
        "Variant a: added",
        "Title (variant b): from none to “B”",
    ]
    product.ok("PATCH", path, {"message": {"data": {"to": "x", "trial": "y"}, "android": {"ttl": "60s"}}})
    assert sorted(latest()[1:]) == [
        "Android TTL: from none to “60s”",
        "Data “to”: from none to “x”",
        "Data “trial”: from none to “y”",
    ]


def test_the_lines_about_settings_and_people(product, latest):
    product.settings(paused=True)
    assert latest() == ["All sending stopped"]
    plan = {"steps": [{"max_per_second": 10}, {"max_per_second": 2_000}]}
    product.settings(
        paused=False, retention_days=30, app_attributes=["a", "b"], require_app_check=True, traffic_plan=plan
    )
    assert latest()[1:] == [
        "Attributes that apps may set: from none to “a” and “b”",
        "All sending stopped: from yes to no",
        "Require App Check: from only when deployed to yes",
        "Retention: from 90 days to 30 days",
        "Traffic plan: from none to 10, then 2,000 a second",
    ]
    product.settings(traffic_plan={"rollback": {"error_rate": 0.05}})
    assert latest()[1:] == ["Traffic plan rollback at an error rate of: from 1% to 5%"]
    register(product, "ok-1", "ok-2", user_id="kim")
    product.ok("DELETE", "/v1/users/kim")
    assert latest() == ["User erased", "With: 2 devices", "Taken out of: everything that is stored"]


def test_the_lines_about_a_draft_and_its_approval(product, latest):
    register(product, "ok-1", "ok-2")
    product.settings(approval={"over": 1, "except": ["cms"]})
    assert latest()[1:] == ["Approval: from not needed to needed over 1 device, unless from “cms”"]
    path = f"{ALL}/idea"
    product.ok("PUT", path, {"send_at": "when_resumed", "to": {}, "message": titled("Sale"), "paused": True})
    product.ok("PATCH", path, {"send_at": "2036-03-01T11:00:00Z", "to": {"all": True}})
    assert latest()[1:] == ["Time: from not chosen to Sat 1 Mar 2036, 11:00", "To: from not chosen to Every device"]
    product.book({"all": True}, DAY)
    assert latest() == ["Approval requested", "Head count: 2 devices"]
    waiting = product.items(f"{ALL}?paused_by=approval")[0]["id"]
    assert product.call("POST", f"{ALL}/{waiting}/reject", {"comment": "Wrong link"}, key="write-key").ok
    assert latest() == ["Rejected", "Head count: 2 devices", "Comment: “Wrong link”"]


def test_the_lines_about_members(product, latest):
    for action, before, after, words in (
        ("member_added", {}, {"role": "editor"}, ["Member added", "Role: editor"]),
        ("member_changed", {"role": "editor"}, {"role": "admin"}, ["Member changed", "Role: from editor to admin"]),
        ("member_removed", {"role": "admin"}, {}, ["Member removed", "Role: admin"]),
    ):
        entry = Change(id=action, at=product.now(), by=Caller(name="local"), action=action)
        product.local.cloud.store.commit(overwriting(entry.between(before, after)))
        assert latest() == words
