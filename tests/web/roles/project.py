"""A project with a key for each role and a record of every kind, in which each person's data is easy to recognise."""

import re
from itertools import product as combinations

from tests.support.approval import approve
from tests.support.audiences import CSV, register
from tests.support.cms import put_hook, save
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE
from tests.support.reservations import ALL, titled
from tests.support.schedules import schedule
from tests.support.triggers import put_trigger, tell

ROLES = ("register", "read", "write", "viewer", "editor", "support", "admin")
KEYS = ",".join(["local:admin:local", *(f"{role}-key:{role}:{role}-secret" for role in ROLES)])

# Every id, address and value holds this. An address has it at both ends, so that a shortened one is found too.
PRIVATE = re.compile(r"\w*(?:zq7|abcd1234)\w*", re.IGNORECASE)
USER, OTHER_USER, UNKNOWN_USER = "zq7user", "zq7other", "zq7unknown"
PHONE, DEAD, LISTED, NO = (
    f"{kind}-zq7{n}:APA91b".ljust(160, "x") + "zq7" for n, kind in enumerate(("ok", "unregistered", "ok", "ok"))
)
APNS = "abcd1234" * 8
GREETING = {"message": titled("Hello {{ first_name | default: 'you' }}"), "template": True}


def key_of(role):
    return f"{role}-secret"


def routes(product):
    """Each method and path that is served. A path that names its choices counts once for each."""
    found = set()
    for rule in (*product.local.app.url_map.iter_rules(), *product.console_routes.iter_rules()):
        parts = re.split(r"<any\((.*?)\):\w+>", rule.rule)
        for chosen in combinations(*(it.split(", ") if n % 2 else [it] for n, it in enumerate(parts))):
            path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", "".join(chosen).replace("'", "").replace('"', ""))
            found |= {(method, path) for method in rule.methods - {"HEAD", "OPTIONS"}}
    assert {("POST", "/v1/events"), ("POST", "/console/settings/stop")} <= found
    return sorted(found)


def fill(product):
    product.settings(ramp_seconds=0, categories={"news": {"cap": {"max": 5, "per_seconds": DAY}}})
    _people(product)
    _pushes(product)
    _other_sources(product)
    product.advance(5 * MINUTE)
    _after_sending(product)
    return product


def _people(product):
    own = {"device_id": "zq7phone", "attributes": {"model": "zq7model"}, "time_zone": "UTC"}
    register(product, {"token": PHONE, "user_id": USER} | own, {"token": DEAD, "user_id": OTHER_USER})
    register(product, "ok-zq7-tablet", user_id=USER)
    product.ok("PATCH", f"/v1/users/{USER}", {"attributes": {"first_name": "zq7name", "city": "zq7city"}})
    product.ok("POST", "/v1/devices", f"token,user_id\n{NO},zq7refuser\n".encode(), CSV)
    assert product.call("PATCH", "/v1/users/zq7refuser", {"opted_out": True}, key=key_of("support")).ok
    product.ok("PATCH", "/v1/users/zq7erased", {"attributes": {"first_name": "zq7gone"}})
    product.ok("DELETE", "/v1/users/zq7erased")


def _pushes(product):
    file = f"token,first_name\n{LISTED},zq7cell\n{NO},zq7cell\n".encode()
    upload = product.ok("POST", "/v1/audiences?keep=first_name&name=Members", file, CSV)["id"]
    variants = {"a": {}, "b": {"message": titled("Last day")}}
    trial = {"percent": 50, "wait_seconds": MINUTE, "then": "ask"}
    product.ok("PUT", "/v1/segments/townsfolk", {"segment": {"where": [{"attribute": "city", "op": "exists"}]}})
    product.ok("PUT", "/v1/segments/others", {"segment": {"exclude": ["townsfolk"]}})
    for id, body in {
        "to-saved": product.body({"segment": "townsfolk"}, control_percent=10, goal={"event": "sold"}),
        "to-users": product.body({"users": [USER, UNKNOWN_USER]}, track=True, **GREETING),
        "to-users-later": product.body({"users": [USER]}, DAY, **GREETING),
        "to-tokens": product.body([PHONE, DEAD, NO, "zq7 short"]),
        "to-tokens-later": product.body([PHONE, APNS], DAY),
        "to-apple": product.body({"apns_tokens": [APNS]}),
        "to-upload": product.body({"audience": upload}, **GREETING),
        "to-all": product.body({"all": True}, category="news", **GREETING),
        "to-segment": product.body({"segment": {"where": [{"attribute": "city", "op": "exists"}]}}, DAY, **GREETING),
        "to-topic": product.body({"topic": "news"}),
        "draft": product.body({"topic": "news"}, DAY, paused=True),
        "failed": product.body([DEAD]),
        "cancelled": product.body([PHONE], HOUR),
        "trial": product.body([f"ok-zq7-{n}" for n in range(20)], variants=variants, trial=trial, track=True),
    }.items():
        product.ok("PUT", f"{ALL}/{id}", body)
    product.ok("PATCH", f"{ALL}/to-users-later", {"to": {"users": [USER, OTHER_USER]}})
    product.ok("PATCH", f"{ALL}/to-tokens-later", {"to": {"tokens": [LISTED, APNS]}})
    product.verb("cancelled", "cancel")


def _other_sources(product):
    product.ok("PATCH", schedule(product, to={"users": [USER]}), {"to": {"users": [OTHER_USER]}})
    product.ok("POST", schedule(product, to={"tokens": [PHONE]}) + "/pause")
    product.ok("POST", "/push", {"notifications": [{"token": [PHONE, DEAD], "platform": 2, "message": "Hello"}]})
    put_hook(product, booking={"to": {"users": [USER]}})
    put_hook(product, booking={"to": {"users": [USER, OTHER_USER]}})
    save(product, 1, product.after(HOUR))
    put_trigger(product, "sold", "sold", "{{ first_name }}, {{ event.buyer }} bought it")
    put_trigger(product, "cart", "sold", after_seconds=DAY)
    put_trigger(product, "deleted", "sold")
    tell(product, "sold", USER, id="zq7order", key="zq7item", values={"buyer": "zq7buyer"})
    product.ok("POST", "/v1/triggers/sold/test", {"user_id": USER, "values": {"buyer": "zq7buyer"}, "send": True})


def _after_sending(product):
    """Leaves pushes whose schedule or trigger has gone, some that need approval, and one that a stop holds."""
    often = schedule(product, "* * * * *", to={"topic": "news"}, message=MESSAGE)
    product.advance(MINUTE + 5)
    for path in (often, "/v1/triggers/deleted"):
        product.ok("DELETE", path)
    product.ok("PUT", f"{ALL}/follow-up", product.body({"unsent_of": "cancelled"}, DAY))
    product.ok("PUT", f"{ALL}/unfinished", {"send_at": "when_resumed", "to": {}, "message": MESSAGE, "paused": True})
    product.settings(approval={"over": 1})
    for id in ("waiting", "rejected"):
        product.ok("PUT", f"{ALL}/{id}", product.body({"users": [USER, OTHER_USER]}, DAY, **GREETING))
    assert product.call("POST", f"{ALL}/rejected/reject", {"comment": "Not yet"}, key=key_of("editor")).ok
    schedule(product, to={"topic": "news"})
    product.ok("PUT", f"{ALL}/approved", product.body({"segment": "townsfolk"}, DAY))
    assert approve(product, f"{ALL}/approved", key_of("editor")).ok
    product.ok("PUT", "/v1/segments/townsfolk", {"segment": {"tags": ["town"]}})
    product.settings(paused=True)
    product.ok("PUT", f"{ALL}/held", product.body([PHONE]))
    product.advance(1)
