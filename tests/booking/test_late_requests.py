"""A request that comes late, again or from someone who hasn't looked never undoes a later decision."""

import pytest

from tests.support.problems import error_of
from tests.support.product import HOUR, MINUTE
from tests.support.reservations import ALL, titled, titles
from tests.support.schedules import schedule
from tests.web.console.visitor import KEYS, Visitor

ONE = f"{ALL}/post-42"
EDITOR = "write-key"


@pytest.fixture
def product(start_product):
    return start_product(config={"api_keys": KEYS})


def keyed(key):
    return {"Idempotency-Key": key}


def test_only_undo_cancel_revives_what_someone_else_cancelled(product):
    body = product.body({"users": ["ann"]}, HOUR)

    def cancel(id, who):
        if who == "console":
            Visitor(product.url, "local").get(f"/console/reservations/{id}").press("Cancel this push")
        elif who == "erasure":
            product.ok("DELETE", "/v1/users/ann")
        else:
            assert product.call("POST", f"{ALL}/{id}/cancel", key=who).ok

    for n, cancellers in enumerate(
        ([EDITOR], ["local", EDITOR, "local"], [EDITOR, "local"], ["console"], ["erasure"], ["local", "erasure"])
    ):
        path = f"{ALL}/post-{n}"
        product.ok("PUT", path, body)
        for who in cancellers:
            cancel(f"post-{n}", who)
        seen = {"If-Match": product.call("GET", path).headers["ETag"]}
        for query, headers, name in (("?rebook=true", None, {}), ("?rebook=1", seen, {"name": "New"}), ("", seen, {})):
            it = product.ok("PUT", path + query, body | name, headers)
            assert (it["status"], it["name"], it["warnings"][-1]["code"]) == ("cancelled", None, "stays_cancelled")
    assert product.ok("PUT", path, body, {"If-Match": "*"})["status"] == "cancelled"
    assert "Cancelled by local. Cancelled by an erasure." in it["warnings"][-1]["message"]

    undo = f"{ALL}/post-0?undo_cancel=true"
    for headers in (None, {"If-Match": "*"}):
        assert error_of(product.call("PUT", undo, body, headers)) == (422, "undo_cancel")
    assert product.ok("PUT", undo, body, {"If-Match": "1"})["status"] == "enqueued"
    cancel("post-0", EDITOR)
    assert product.ok("PUT", undo, body, {"If-Match": "1"})["status"] == "cancelled"


def test_a_rebook_neither_repeats_late_nor_lifts_an_editors_pause(product):
    body, path = product.body(in_seconds=MINUTE), f"{ONE}?rebook=true"
    for key in "ab":
        product.ok("PUT", path, body, keyed(key))
    product.call("POST", f"{ONE}/pause", key=EDITOR)
    product.ok("POST", f"{ONE}/cancel", None, keyed("a"))
    assert [product.ok("PUT", path, body, keyed(key))["status"] for key in "abc"] == ["cancelled"] * 2 + ["paused"]
    assert product.get("post-42")["status_reason"] == "Paused by ann."
    product.verb("post-42", "resume")
    assert product.ok("POST", f"{ONE}/cancel", None, keyed("a"))["status"] == "enqueued"
    product.advance(2 * MINUTE)
    assert titles(product) == ["Spring sale"]


def test_a_repeated_pause_or_resume_changes_nothing_and_a_stale_one_is_refused(product):
    product.ok("PUT", ONE, product.body(in_seconds=HOUR))
    for path, unpaused, end in ((ONE, "enqueued", ("POST", "/cancel")), (schedule(product), "active", ("DELETE", ""))):

        def status(verb, key, path=path, **headers):
            return product.ok("POST", f"{path}/{verb}", None, keyed(key) | headers)["status"]

        # The first resume and the second pause have nothing to do.
        calls = [("resume", "a"), ("pause", "a"), ("pause", "b"), ("resume", "b"), ("pause", "c")]
        assert [status(*call) for call in calls] == [unpaused, "paused", "paused", unpaused, "paused"]
        assert [status("resume", key) for key in "ab"] == ["paused"] * 2

        product.ok("PATCH", path, {"name": "Edited"})
        for method, verb in (("POST", "/resume"), ("POST", "/pause"), end):
            assert error_of(product.call(method, path + verb, None, {"If-Match": '"1"'})) == (412, "stale_revision")
        assert status("resume", "d", **{"If-Match": '"2"'}) == unpaused
        assert [status("pause", key, **{"If-Match": '"1"'}) for key in "abc"] == [unpaused] * 3


def test_a_repeated_amendment_or_choice_of_variant_leaves_later_ones_alone(product):
    variants = {name: {"message": {"data": {"variant": name}}} for name in "ab"}
    trial = {"percent": 30, "wait_seconds": 0, "then": "ask"}
    product.ok("PUT", ONE, product.body([f"flaky-{n}" for n in range(20)], variants=variants, trial=trial))
    for title in ("First", "Second", "First"):
        it = product.ok("POST", f"{ONE}/amend", {"message": titled(title)}, keyed(title))
    assert it["message"]["notification"]["title"] == "Second"

    product.advance(10 * MINUTE)
    assert product.ok("POST", f"{ONE}/resume", {"variant": "b"}, keyed("b"))["status"] == "sending"
    product.verb("post-42", "pause")
    assert product.ok("POST", f"{ONE}/resume", {"variant": "b"}, keyed("b"))["status"] == "paused"


def test_the_console_resumes_only_what_its_page_showed(product):
    editor = Visitor(product.url, EDITOR)
    product.ok("PUT", ONE, product.body(in_seconds=HOUR))
    for path, label in ((ONE, "Resume sending"), (schedule(product), "Resume the schedule")):
        url = path.replace("/v1", "/console")
        product.ok("POST", f"{path}/pause")
        page = editor.get(url)
        product.ok("PATCH", path, {"message": titled("Edited")})
        refused = page.press(label)
        assert (refused.status, "edited meanwhile" in refused.text) == (412, True)
        page = editor.get(url)
        for verb in ("resume", "pause"):
            product.ok("POST", f"{path}/{verb}")
        assert (page.press(label).status, product.ok("GET", path)["status"]) == (409, "paused")
        editor.get(url).press(label)
        assert product.ok("GET", path)["status"] != "paused"


def test_every_route_that_changes_a_reservation_or_a_schedule_takes_if_match(product):
    paths = product.ok("GET", "/openapi.json")["paths"]
    changing = [
        operation
        for path, methods in paths.items()
        for method, operation in methods.items()
        if method != "get" and path.startswith(("/v1/reservations/", "/v1/schedules/"))
        if not path.endswith("/sync")  # Its version does the same job.
    ]
    assert len(changing) >= 10
    assert [it["operationId"] for it in changing if "If-Match" not in [p["name"] for p in it["parameters"]]] == []
