"""`pushahead users` and `pushahead devices`."""

from tests.support.audiences import register, registered
from tests.support.product import DAY
from tests.support.reservations import send


def test_a_user_is_edited_shown_followed_and_erased(run, product):
    register(product, "ok-1", user_id="ann")
    run("users", "edit", "ann", "--attributes", '{"plan": "gold"}', "--off", "news", "--on", "news", "--on", "tips")
    ann = run.json("users", "show", "ann")
    assert (ann["attributes"], ann["categories"]) == ({"plan": "gold"}, {"news": False, "tips": True})
    assert "gold" in run("users", "show", "ann").stdout
    assert "--attributes, --off or --on" in run("users", "edit", "ann", exits=2).stderr
    assert "--attributes is not JSON" in run("users", "edit", "ann", "--attributes", "plan=gold", exits=2).stderr

    sent, waiting = send(product, {"users": ["ann"]}), product.book({"users": ["ann"]}, DAY)
    assert [it["reservation_id"] for it in run.json("users", "messages", "ann")] == [sent]
    assert "accepted" in run("users", "messages", "ann").stdout
    assert run.json("users", "messages", "ann", "--from", product.after(0)) == []

    assert run.json("users", "erase", "ann") == {"erased": "ann"}
    assert (product.get(waiting)["status"], registered(product)) == ("cancelled", {})
    assert "not_found" in run("users", "show", "ann", exits=1).stderr


def test_devices_are_listed_and_erased_one_at_a_time(run, product):
    register(product, {"token": "ok-1", "user_id": "ann"}, {"token": "ok-2", "device_id": "tablet", "opted_out": True})
    for flags, token in (
        (("--user-id", "ann"), "ok-1"),
        (("--address", "ok-2"), "ok-2"),
        (("--device-id", "tablet"), "ok-2"),
    ):
        assert [it["token"] for it in run.json("devices", "list", *flags)] == [token]
    assert "opted out" in run("devices", "list").stdout
    assert "address" in run("devices", "erase", exits=1).stderr
    assert [run.json("devices", "erase", "--device-id", "tablet")["deleted"] for _ in range(2)] == [1, 0]
    assert list(registered(product)) == ["ok-1"]
