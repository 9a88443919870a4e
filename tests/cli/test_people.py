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


def test_a_user_is_opted_out_and_back_in(run, product):
    register(product, "ok-1", user_id="ann")
    assert "1 (1 opted out)" in run("users", "edit", "ann", "--opt-out").stdout
    assert run.json("users", "edit", "ann", "--on", "news")["opted_out"] is True
    assert run.json("users", "edit", "ann", "--opt-out", "--opt-in")["opted_out"] is True
    assert "user opted out" in run("devices", "list").stdout
    assert "WITHDRAWN: They had opted out" in run("results", send(product, ["ok-1"])).stdout

    (device,) = run.json("users", "edit", "ann", "--opt-in")["devices"]
    assert (device["opted_out"], device["user_opted_out"]) == (False, False)


def test_an_upload_says_what_it_could_not_undo_and_is_in_the_history(run, product, tmp_path):
    register(product, "ok-erased", {"token": "ok-no", "opted_out": True})
    run("devices", "erase", "--address", "ok-erased")
    (file := tmp_path / "old.csv").write_text("token,opted_out\nok-erased,false\nok-no,false\nok-new,false\n")
    summary = " ".join(run("upload", "devices", str(file)).stdout.split())
    assert "Loaded 2 (1 created, 1 updated) Skipped 1, whose address was erased" in summary
    assert "Out of date 2," in summary
    latest = " ".join(run("history").stdout.splitlines()[1].split())
    assert "devices imported" in latest and "outdated: 2" in latest and "null" not in latest


def test_devices_are_listed_and_erased_one_at_a_time(run, product):
    register(product, {"token": "ok-1", "user_id": "ann"}, {"token": "ok-2", "device_id": "tablet", "opted_out": True})
    for flags, token in (
        (("--user-id", "ann"), "ok-1"),
        (("--address", "ok-2"), "ok-2"),
        (("--device-id", "tablet"), "ok-2"),
    ):
        assert [it["token"] for it in run.json("devices", "list", *flags)] == [token]
    assert "opted out" in run("devices", "list").stdout
    assert "live" in run("devices", "edit", "--device-id", "tablet", "--opt-in").stdout
    assert "opted out" in run("devices", "edit", "--address", "ok-unregistered", "--opt-out", "--opt-in").stdout
    assert "--opt-out" in run("devices", "edit", "--address", "ok-1", exits=2).stderr
    assert "address" in run("devices", "erase", exits=1).stderr
    assert [run.json("devices", "erase", "--device-id", "tablet")["deleted"] for _ in range(2)] == [1, 0]
    assert list(registered(product)) == ["ok-1"]
