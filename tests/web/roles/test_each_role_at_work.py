"""What some roles may do depends on the request's body, or takes more than one route."""

from tests.support.audiences import register, registered
from tests.support.problems import refused
from tests.support.reservations import ALL, send
from tests.web.console.visitor import Visitor
from tests.web.roles.project import key_of

SUPPORT = key_of("support")


def reached(product, addresses):
    return {it["address"] for it in product.results(send(product, addresses)) if it["outcome"] == "accepted"}


def by_support(product):
    return sorted(it["action"] for it in product.items("/v1/history") if it["by"] == "support-key")


def test_a_register_key_registers_devices_and_reports_opens(product):
    devices = {"devices": [{"token": "ok-1", "user_id": "ann"}]}
    assert product.call("POST", "/v1/devices", devices, key=key_of("register")).json()["created"] == 1
    id = send(product, {"users": ["ann"]}, track=True)
    receipts = [it["message"]["data"]["pushahead"] for it in product.local.inbox()]
    assert product.call("POST", "/v1/opens", {"receipts": receipts}, key=key_of("register")).ok
    assert product.ok("GET", f"{ALL}/{id}")["counts"]["opened"] == 1


def test_support_acts_on_a_users_wishes_by_key_but_changes_no_attribute(product):
    def patch(body):
        return product.call("PATCH", "/v1/users/kim", body, key=SUPPORT)

    register(product, "ok-1", user_id="kim")
    product.ok("PATCH", "/v1/users/kim", {"attributes": {"plan": "free"}, "categories": {"news": False}})
    for attributes in ({"plan": "gold"}, None):
        refused(patch({"attributes": attributes, "opted_out": False}), 403, "forbidden")
    assert all(patch({"opted_out": True, "categories": {"offers": False}}).ok for _ in range(2))
    assert reached(product, ["ok-1"]) == set()
    user = patch({"opted_out": False, "categories": {"news": None}}).json()
    assert (user["attributes"], reached(product, ["ok-1"])) == ({"plan": "free"}, {"ok-1"})
    assert len(product.call("GET", "/v1/users/kim/messages", key=SUPPORT).json()["items"]) == 2
    assert product.call("DELETE", "/v1/users/kim", key=SUPPORT).json() == {"deleted": 1}
    choices = ["category_turned_off", "category_turned_on", "user_erased", "user_opted_in", "user_opted_out"]
    assert by_support(product) == choices
    assert len(product.items("/v1/history")) == len(choices)


def test_support_opts_one_device_or_address_out_and_in_by_key(product):
    def opt(query, out, **more):
        return product.call("PATCH", f"/v1/devices?{query}", {"opted_out": out, **more}, key=SUPPORT)

    register(product, {"token": "ok-1", "device_id": "phone"}, "ok-2", user_id="kim")
    assert opt("device_id=phone", True).json()["device"]["opted_out"] is True
    assert opt("address=ok-3", True).json() == {"device": None}
    assert (reached(product, ["ok-1", "ok-2", "ok-3"]), sorted(registered(product))) == ({"ok-2"}, ["ok-1", "ok-2"])
    refused(opt("device_id=other", True), 404, "not_found")
    for wrong in (opt("", True), opt("address=ok-1", None), opt("address=ok-1", True, attributes={"plan": "gold"})):
        refused(wrong, 422, "invalid")
    assert opt("address=ok-1", False).ok and opt("address=ok-3", False).ok
    assert reached(product, ["ok-1", "ok-3"]) == {"ok-1", "ok-3"}
    assert by_support(product) == ["address_opted_in", "address_opted_out", "device_opted_in", "device_opted_out"]


def test_support_does_all_that_in_the_console(product):
    register(product, "ok-1", user_id="kim")
    support = Visitor(product.url, SUPPORT)
    page = support.find("kim").press("Opt out").press("Opt back in").press("Opt this device out")
    export = next(it["href"] for it in page.all("a") if it.text == "Export")
    assert support.http.get(product.url + export, timeout=240).json()["devices"][0]["opted_out"] is True
    page.press("Erase for good")
    assert by_support(product) == ["device_opted_out", "user_erased", "user_opted_in", "user_opted_out"]
