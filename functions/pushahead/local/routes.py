"""The /_local routes, which exist nowhere else."""

from typing import TYPE_CHECKING, Annotated

from flask import Blueprint, Response
from pydantic import Field, StrictBool

from pushahead.local.conditions import TOPIC
from pushahead.local.network import Latency
from pushahead.values.errors import Invalid
from pushahead.values.inputs import Input, checked
from pushahead.web.routing import Routes, answer, json_body

if TYPE_CHECKING:
    from pushahead.local.cloud import LocalCloud

LONGEST_JUMP = 11 * 366 * 86_400  # Eleven years in seconds, which is further ahead than anything can be booked.


class Jump(Input, frozen=True):
    advance_seconds: Annotated[float, Field(strict=True, ge=0, le=LONGEST_JUMP)]


class SchedulerSwitch(Input, frozen=True):
    enabled: StrictBool


def local_routes(local: "LocalCloud") -> Blueprint:
    routes = Routes("local")

    @routes.on("GET", "/_local/clock", "view")
    def read_clock() -> Response:
        return answer({"now": local.clock.now()})

    @routes.on("POST", "/_local/clock", "administer")
    def move_clock() -> Response:
        local.advance(checked(Jump, json_body()).advance_seconds)
        return read_clock()

    @routes.on("GET", "/_local/tasks", "view")
    def list_tasks() -> Response:
        waiting = local.tasks.waiting()
        return answer(
            {"items": [{"name": it.name, "queue": it.queue, "schedule_time": it.schedule_time} for it in waiting]}
        )

    @routes.on("DELETE", "/_local/tasks", "administer")
    def lose_tasks() -> Response:
        local.tasks.lose_all()
        return list_tasks()

    @routes.on("PATCH", "/_local/scheduler", "administer")
    def switch_scheduler() -> Response:
        local.scheduler.enabled = checked(SchedulerSwitch, json_body()).enabled
        return answer({"enabled": local.scheduler.enabled})

    @routes.on("GET", "/_local/network", "view")
    def read_network() -> Response:
        return answer(local.network.latency.model_dump())

    @routes.on("PATCH", "/_local/network", "administer")
    def change_network() -> Response:
        local.network.set(**checked(Latency, json_body()).model_dump(exclude_unset=True))
        return read_network()

    @routes.on("GET", "/_local/usage", "view")
    def read_usage() -> Response:
        return answer(local.usage.totals())

    @routes.on("GET", "/_local/inbox", "look_up")
    def read_inbox() -> Response:
        return answer({"items": local.inbox(), "next_cursor": None})

    # These three do what an app would do through Firebase's SDK.
    @routes.on("GET", "/_local/topics/<topic>", "look_up")
    def list_subscribers(topic: str) -> Response:
        return answer({"items": sorted(local.fcm.subscribers(_checked_topic(topic))), "next_cursor": None})

    @routes.on("PUT", "/_local/topics/<topic>/<path:address>", "administer")
    def subscribe(topic: str, address: str) -> Response:
        local.fcm.topics.change(_checked_topic(topic), address, subscribe=True)
        return answer({"subscribed": True})

    @routes.on("DELETE", "/_local/topics/<topic>/<path:address>", "administer")
    def unsubscribe(topic: str, address: str) -> Response:
        local.fcm.topics.change(_checked_topic(topic), address, subscribe=False)
        return answer({"subscribed": False})

    return routes.blueprint


def _checked_topic(topic: str) -> str:
    if not TOPIC.fullmatch(topic):
        raise Invalid("topic", "must be 1 to 900 ASCII letters, digits or any of -_.~%")
    return topic
