"""The /_local routes, and restarting on the same folder."""

import pytest

from pushahead.cloud.config import Misconfigured
from pushahead.web.api.app import api_app
from tests.support.clock import seconds
from tests.support.problems import invalid_fields
from tests.support.product import DAY, HOUR, MINUTE


def test_the_clock_moves_forward_through_each_task_in_order(product):
    starts = {name: product.get(product.book([name], at))["starts_at"] for name, at in (("b", 2 * HOUR), ("a", HOUR))}
    tasks = product.ok("GET", "/_local/tasks")["items"]
    assert [(task["queue"], task["schedule_time"]) for task in tasks] == [("express", starts[name]) for name in "ab"]
    before = seconds(product.ok("GET", "/_local/clock")["now"])
    assert seconds(product.ok("POST", "/_local/clock", {"advance_seconds": DAY})["now"]) >= before + DAY
    inbox = product.ok("GET", "/_local/inbox")["items"]
    assert [(item["provider"], item["address"]) for item in inbox] == [("fcm", "a"), ("fcm", "b")]
    assert (product.ok("GET", "/_local/tasks")["items"], product.ok("GET", "/_local/usage")["tasks"]) == ([], 2)


def test_with_the_scheduler_off_a_jump_runs_neither_sweep_nor_repair(product):
    product.book()
    product.ok("DELETE", "/_local/tasks")
    for enabled, sent in ((False, 0), (True, 1)):
        assert product.ok("PATCH", "/_local/scheduler", {"enabled": enabled}) == {"enabled": enabled}
        product.advance(HOUR)
        assert len(product.fcm.requests) == len(product.events("repair.finished")) == sent


def test_bad_input_leaves_the_clock_alone(product):
    before = product.local.clock.seconds()
    for value in (b"-1", b"1e999", b"1e12", b'"86400"', b"true", b"null"):
        reply = product.call("POST", "/_local/clock", b'{"advance_seconds": %s}' % value)
        assert invalid_fields(reply) == ["advance_seconds"]
    assert invalid_fields(product.call("PATCH", "/_local/scheduler", {"enabled": "no"})) == ["enabled"]
    assert product.local.clock.seconds() - before < HOUR


def test_a_deployed_function_has_no_local_routes(product):
    deployed = api_app(product.local.cloud).test_client()
    assert deployed.get("/_local/clock", headers={"Authorization": "Bearer local"}).status_code == 404


@pytest.mark.slow
def test_a_restart_on_the_same_folder_carries_on(start_product):
    first = start_product()
    ids = [first.book([name], ahead) for name, ahead in (("sent", MINUTE), ("near", 3 * DAY), ("far", 32 * DAY))]
    first.advance(DAY)
    with pytest.raises(Misconfigured, match="another local cloud"):
        start_product()
    stopped_at = first.now()
    first.local.stop()
    second = start_product()
    assert second.now() >= stopped_at
    assert [second.get(id)["status"] for id in ids] == ["sent", "enqueued", "pending"]
    second.advance(32 * DAY)
    assert (second.seen(), second.events("repair.overdue")) == ({"near": 1, "far": 1}, [])
