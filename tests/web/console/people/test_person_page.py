import pytest

from tests.support.product import tokens
from tests.web.console.visitor import Visitor

PHONE, TABLET, STRAY, OTHERS = tokens(4)
ANN = "ann/<b>@example.com"


@pytest.fixture(autouse=True)
def registered(product):
    product.settings(categories={"offers": {}, "news": {}})
    devices = [
        {"token": PHONE, "user_id": ANN, "platform": "ios", "device_id": "ann-phone"},
        {"token": TABLET, "user_id": ANN, "platform": "android"},
        {"token": STRAY},
        {"token": OTHERS, "user_id": "ben", "tags": ["sport"]},
    ]
    product.ok("POST", "/v1/devices", {"devices": devices})
    ann = {"user_id": ANN, "attributes": {"name": "<i>Ann</i>", "likes": ["tea"]}, "categories": {"offers": False}}
    product.ok("POST", "/v1/users", {"users": [ann]})


def send(product, name, to, **fields):
    product.book(to, name=name, **fields)
    product.advance(1)


def pushes(page):
    return [line.text for line in page.one(id="pushes").all("li")]


def device(product, address):
    return next(iter(product.ok("GET", f"/v1/devices?address={address}")["items"]), None)


def test_a_person_is_found_by_any_of_their_names_and_none_reaches_a_url(product):
    reader = Visitor(product.url, "read-key")
    for text in (f" {ANN} ", TABLET, "ann-phone"):
        page = reader.find(text)
        assert page.one("h1").text == f"User {ANN}"
        assert not any(secret in page.path for secret in ("example.com", TABLET[:12], "ann-phone"))
    assert page.one(id="attributes").text == "Attributes likes tea name <i>Ann</i>"
    assert page.one(id="consent").text == "Categories news On by default offers Off"
    assert page.buttons == []
    assert reader.find(STRAY).one("h1").text == "A device with no user"
    for nobody in ("ANN", "__x__", "é" * 1_000):
        assert "Nobody matches" in reader.find(nobody).text
    assert "That page is out of date" in Visitor(product.url, "read-key").get(page.path).text

    product.ok("POST", "/v1/devices", {"devices": [{"token": STRAY, "device_id": "ben"}]})
    assert "More than one person matches" in reader.find("ben").text


def test_it_lists_what_they_were_sent_or_why_not_and_exports_it(product, editor):
    send(product, "Offer", {"all": True}, category="offers")
    send(product, "Match", {"segment": {"tags": ["sport"]}})
    send(product, "Receipt", [PHONE])
    send(product, "For Ben", {"users": ["ben"]})

    page = editor.find(ANN)
    receipt, match, offer = pushes(page)
    assert receipt.startswith("Receipt") and receipt.endswith("iOS Accepted")
    assert match.startswith("Match") and match.endswith("Each device is not in the segment. Left out")
    assert offer.startswith("Offer") and offer.endswith("“offers” off. Left out")
    assert [(it.split()[0], it.split()[-1]) for it in pushes(editor.find(STRAY))] == [
        ("Match", "out"),
        ("Offer", "Accepted"),
    ]

    export = page.follow("Export").reply.json()
    assert (export["user_id"], export["opted_out"], export["categories"]) == (ANN, False, {"offers": False})
    assert {it["token"] for it in export["devices"]} == {PHONE, TABLET}
    assert [(it["name"], it["address"]) for it in export["messages"]] == [("Receipt", PHONE)]


def test_each_button_says_what_it_did_and_one_device_can_be_opted_out_alone(product, editor):
    assert "The category is off." in editor.find(ANN).press("Turn off news").text
    one = next(form for form in editor.find(ANN).all("form") if "device=" in form["action"])
    assert "The opt-out is saved." in editor.post(one["action"], one.fields).text
    assert sorted(device(product, it)["opted_out"] for it in (PHONE, TABLET)) == [False, True]


def test_erasing_is_recorded_and_an_old_page_spares_a_new_owner(product, editor):
    stale = editor.find(STRAY)
    product.ok("POST", "/v1/devices", {"devices": [{"token": STRAY, "user_id": "cho"}]})
    assert stale.press("Erase for good").status == 404
    assert "Erased." in editor.find(ANN).press("Erase for good").text
    assert {it["token"] for it in product.items("/v1/devices")} == {STRAY, OTHERS}
    assert "Nobody matches" in editor.find(ANN).text
    latest = product.items("/v1/history")[0]
    assert (latest["action"], latest["by"]) == ("user_erased", "ann")


def test_devices_are_imported_after_a_look(product, editor):
    new = tokens(1, start=9)[0]
    file = f"token,user_id,unsubscribed,plan\n{new},dan,,gold\n{OTHERS},ben,yes,\n,eve,,\n".encode()
    assert "under “Other columns”" in editor.upload("/console/people/import", file).one(role="alert").text

    looked = editor.upload("/console/people/import", file, other_columns="attributes")
    assert looked.figures == {"New devices": "1", "Updated": "1", "Opted out": "1", "Rows left out": "1"}
    assert device(product, new) is None
    approval = looked.one("button", name="save")["value"]
    saved = editor.upload("/console/people/import", file, other_columns="attributes", save=approval)
    assert "The devices are saved." in saved.text
    assert (device(product, new)["attributes"], device(product, OTHERS)["opted_out"]) == ({"plan": "gold"}, True)
    (entry,) = [it.text for it in editor.get("/console/history").all("li") if "imported" in it.text]
    assert entry.startswith("Devices imported by ann") and entry.endswith("1 new, 1 updated, 1 with an opt-out")


def test_a_file_with_only_an_erased_address_can_be_saved_for_its_opt_out(product, editor):
    product.ok("DELETE", f"/v1/devices?address={STRAY}")
    file = f"token,unsubscribed\n{STRAY},yes\n".encode()
    looked = editor.upload("/console/people/import", file)
    assert (looked.figures["Skipped"], looked.figures["Out of date"]) == ("1", "1")
    editor.upload("/console/people/import", file, save=looked.one("button", name="save")["value"])
    assert "Opted out" in editor.find(STRAY).one(id="state").text
