import gzip

from tests.support.product import DAY, tokens
from tests.web.console.visitor import Visitor

ANN, BEN, CHO = tokens(3)
FILE = (
    f"token,first_name,unsubscribed\n{ANN},<b>Ann</b>,\n{ANN},Twice,\n{BEN},Ben,yes\n,Nobody,\n{CHO},Cho,no\n".encode()
)


def check(visitor, content=FILE, **fields):
    return visitor.upload("/console/new-audience", content, **fields)


def test_a_file_is_shown_as_read_and_saved_once_only_after_that(product, editor):
    packed = gzip.compress(FILE)
    looked = check(editor, packed, keep="first_name")
    assert looked.figures == {"Addresses": "3", "Of these, repeats": "1", "Rows left out": "2"}
    assert "has opted out" in looked.one(id="left-out").text and "no address" in looked.one(id="left-out").text
    assert "<b>Ann</b>" in looked.one(id="first-rows").text
    assert product.items("/v1/audiences") == []

    approval = looked.one("button", name="save")["value"]
    for _ in range(2):
        saved = check(editor, packed, keep="first_name", save=approval)
    assert "The audience is saved." in saved.text
    (audience,) = product.items("/v1/audiences")
    assert (audience["name"], audience["created_by"]) == ("list.csv", "ann")
    message = {"notification": {"title": "Hi {{ first_name }}"}}
    product.book({"audience": audience["id"]}, message=message, template=True)
    product.advance(1)
    got = {it["address"]: it["message"]["notification"]["title"] for it in product.local.inbox()}
    assert got == {ANN: "Hi <b>Ann</b>", CHO: "Hi Cho"}


def test_nothing_is_saved_that_was_not_looked_at_and_errors_speak_of_the_form(product, editor):
    approval = check(editor).one("button", name="save")["value"]
    assert "Nothing is saved yet" in check(editor, f"{BEN}\n".encode(), save=approval).text
    assert "Nothing is saved yet" in check(editor, columns="first_name:ignore", save=approval).text
    assert check(editor, f"token,opted_out\n{ANN},yes\n".encode()).all("button", name="save") == []
    for page, words in (
        (check(editor, b""), "The file is empty."),
        (check(editor, b"%PDF-1.7"), "This is a PDF"),
        (check(editor, b"token\n\x00\x01"), "choose its encoding under “More options”."),
        (check(editor, b"fid\nabcdefghijklmnopqrstuv\n"), "choose another “Kind of address”"),
        (check(editor, keep="coupon"), 'Columns to keep: the file has no column "coupon".'),
        (editor.get("/console/new-audience").press("Check the file"), "Choose a file first."),
    ):
        assert (page.status, words in page.one(role="alert").text) == (422, True), page.one(id="review").text
    assert product.items("/v1/audiences") == []


def test_a_file_may_be_larger_than_a_form_but_not_than_the_api_takes(editor):
    assert check(editor, "\n".join(tokens(13_000)).encode()).figures["Addresses"] == "13,000"
    too_large = check(editor, b"a" * 30_000_001)
    assert (too_large.status, "The file is over 30 MB" in too_large.text) == (413, True)


def test_an_audience_is_deleted_unless_a_push_needs_it(product, editor):
    audience = product.ok("POST", "/v1/audiences?name=<i>VIPs</i>", ANN.encode())["id"]
    booked = product.book({"audience": audience}, in_seconds=DAY)
    read_only = Visitor(product.url, "read-key").get("/console/audiences")
    assert "<i>VIPs</i> 1 FCM token" in read_only.text
    assert (read_only.buttons, read_only.one("main").all("a", **{"class": "button"})) == ([], [])

    refused = editor.get("/console/audiences").press("Delete this audience")
    assert (refused.status, "Cancel that, or let it finish" in refused.text) == (409, True)
    product.verb(booked, "cancel")
    product.advance(1)
    assert "No uploads" in editor.get("/console/audiences").press("Delete this audience").text


def column_choices(page):
    """The chosen option of each column, by its header."""
    table = page.one(id="columns")
    chosen = (option.text for option in table.all("option") if "selected" in option.attributes)
    return dict(zip((label.text for label in table.all("label")), chosen, strict=True))


def test_an_editor_is_asked_about_unclear_columns_and_sees_how_each_was_read(product, editor):
    file = f"push_address,<i>Member</i> push,名前\n{ANN},true,山田太郎\n{BEN},false,佐藤花子\n".encode("cp932")
    lost = check(editor, file)
    assert (lost.status, "under “Columns”." in lost.one(role="alert").text) == (422, True)
    assert set(column_choices(lost).values()) == {"Choose…"}

    asked = check(editor, file, columns=["push_address:token", "", ""])
    assert "Say what it is under “Columns”." in asked.one(role="alert").text
    assert column_choices(asked) == {
        "push_address": "FCM token",
        "<i>Member</i> push": "Choose…",
        "名前": "Not used (as read)",
    }
    assert "山田太郎, 佐藤花子" in asked.one(id="columns").text and ANN not in asked.text
    assert "Japanese (Shift JIS)" in asked.one(id="encoding").text

    columns = ["push_address:token", "<i>Member</i> push:subscribed", "名前:attribute"]
    approval = check(editor, file, columns=columns).one("button", name="save")["value"]
    assert "Nothing is saved yet" in check(editor, file, columns=columns[:2], save=approval).text
    check(editor, file, columns=columns, save=approval)
    assert [(it["count"], it["keep"]) for it in product.items("/v1/audiences")] == [(1, ["名前"])]


def test_an_import_of_devices_offers_the_same_choices(product, editor):
    file, path = f"device_id,notifications\n{ANN},on\n{BEN},off\n".encode(), "/console/people/import"
    looked = editor.upload(path, file)
    assert 'If "device_id" holds tokens, say so under “Columns”.' in looked.text
    assert looked.all("button", name="save") == []
    approval = editor.upload(path, file, columns="device_id:token").one("button", name="save")["value"]
    editor.upload(path, file, columns="device_id:token", save=approval)
    assert {it["token"]: it["opted_out"] for it in product.items("/v1/devices")} == {ANN: False, BEN: True}

    again = editor.upload(path, f'{{"devices": [{{"token": "{BEN}", "opted_out": false}}]}}'.encode())
    assert again.figures["Out of date"] == "1"
