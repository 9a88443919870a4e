"""The three readers agree on who said no, and ask when they can't tell."""

import io

import openpyxl
import pytest

from pushahead.people.files.addresses import read_address_list, read_audience
from pushahead.people.files.devices import read_devices
from pushahead.people.files.users import read_users
from pushahead.values.errors import Invalid
from tests.support.audiences import CSV, register, registered
from tests.support.reservations import send


def upload(text, **options):
    return read_address_list(f"token,{text}".encode(), "token", **options).addresses


def streamed_upload(text, **options):
    return [it.value for it in read_audience(io.BytesIO(f"token,{text}".encode()), "token", **options).entries()]


def devices(text, **options):
    entries = read_devices(io.BytesIO(f"token,{text}".encode()), other_columns="ignore", **options).entries()
    return [it.value.address for it in entries if not it.value.opted_out]


def users(text, **options):
    entries = read_users(io.BytesIO(f"user_id,{text}".encode()), **options).entries()
    return [it.value.user_id for it in entries if not it.value.opted_out]


@pytest.fixture(params=[upload, streamed_upload, devices, users])
def willing(request):
    """The cells of one column whose rows may be sent to."""

    def read(header, cells, **options):
        rows = "".join(f"\nok-{n},{cell}" for n, cell in enumerate(cells))
        return [cells[int(it.removeprefix("ok-"))] for it in request.param(header + rows, **options)]

    return read


@pytest.mark.parametrize(
    ("header", "yes", "no"),
    [
        ("Member status", ["Subscribed", ""], ["Unsubscribed"]),
        ("Status", ["Active"], ["Unsubscribed (by user)", "inactive", "Opted-out", "UNSUBSCRIBED by admin"]),
        ("配信状況", ["配信中"], ["配信停止", "配信停止中", "配信停止\uff08本人\uff09"]),
        ("MSG-push", ["true"], ["false"]),
        ("notifications", ["on", "Enabled"], ["off", "disabled"]),
        ("permission_status", ["AUTHORIZED", "provisional", "1"], ["UNAUTHORIZED", "DENIED", "off", "0"]),
        ("push_subscribe", ["opted_in", "subscribed"], ["unsubscribed"]),
        ("c7", ["", "Active"], ["DENIED", "do not contact"]),
        ("opted_out", ["false", "N/A", "(null)", "none", "NaT", "Subscribed"], ["true", "2026-01-02", "Unsubscribed"]),
        (
            "unsubscribed_at",
            ["N/A", "(null)", "undefined", "-", "0", "0000-00-00 00:00:00", "0001-01-01T00:00:00Z"],
            ["2026-01-02 03:04", "1767323040", "yesterday"],
        ),
    ],
)
def test_a_plain_no_is_heeded(willing, header, yes, no):
    assert willing(header, [*yes, *no]) == yes


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Member status", ["Subscribed", "Cleaned"]),
        ("Member status", ["Bounced"]),
        ("status", ["active", "dormant"]),
        ("status", ["1", "0"]),
        ("c7", ["Unsubscribed", "Frobbed"]),
        ("c7", ["Unsubscribed", "true"]),
        ("c7", ["Subscribed", "Subscribed (pending)"]),
        ("Notes", ["likes tea", "asked to unsubscribe"]),
        ("Notes", ["never opted out"]),
        ("notifications", ["on", "None"]),
        ("permission_status", ["0", "1", "2"]),
        ("hide_notifications", ["true", "false"]),
        ("mute_push", ["enabled"]),
        ("pushPref", ["nope"]),
        ("last_opt_out_date", ["2026-01-02"]),
        ("푸시 알림", ["아니오"]),
    ],
)
def test_an_unclear_column_is_refused_with_its_fix(willing, header, cells):
    with pytest.raises(Invalid) as caught:
        willing(header, cells)
    (error,) = caught.value.errors
    assert (error.code, error.column) == ("unclear_column", 2)
    assert f'"{header}"' in error.message and f"columns={header}:subscribed" in error.message
    assert willing(header, cells, columns=f"{header}:ignore") == cells


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("is_premium", ["true", "false"]),
        ("status", ["gold", "silver"]),
        ("state", ["ON", "BC"]),
        ("order_status", ["cancelled", "shipped"]),
        ("dark_mode", ["enabled", "disabled"]),
        ("subscription_plan", ["free", "pro"]),
        ("push_count", ["0", "1"]),
        ("last_push_at", ["2026-01-02"]),
        ("email_opt_out", ["true"]),
        ("location_permission", ["denied", "granted"]),
        ("unsubscribe_url", ["https://example.com/unsubscribe"]),
        ("attributes.unsubscribed", ["Unsubscribed"]),
    ],
)
def test_a_column_about_something_else_changes_nothing(willing, header, cells):
    assert willing(header, cells) == cells


def test_the_caller_says_which_way_a_column_goes_and_an_unknown_word_is_still_no_yes(willing):
    cells = ["true", "false", "Cleaned", ""]
    assert willing("c7", cells, columns="C7:subscribed") == ["true", ""]
    assert willing("c7", cells, columns="c7:unsubscribed") == ["false", ""]
    assert willing("subscribed", cells, columns="subscribed:attribute") == cells


def test_a_no_is_found_however_far_down_it_is():
    rows = "".join(f"\nok-{n},name {n}," for n in range(5_000))
    assert "ok-x1" not in upload(f"name,c7{rows}\nok-x1,Ann,Unsubscribed")
    with pytest.raises(Invalid, match="in row 5002"):
        upload(f"name,c7{rows}\nok-x1,配信停止を希望,")


def test_our_own_results_load_whatever_their_reasons():
    results = b"address,outcome,reason\nok-1,failed,PERMISSION_DENIED\nok-2,failed,UNAVAILABLE"
    assert read_address_list(results, "token").addresses == ["ok-1", "ok-2"]


def test_a_column_that_was_added_to_an_export_counts_too():
    export = b"ChannelType,Address,c7\nGCM,ok-1,\nGCM,ok-2,Unsubscribed"
    assert read_address_list(export, "token").addresses == ["ok-1"]
    assert [it.value.opted_out for it in read_devices(io.BytesIO(export))] == [None, True]


def test_a_users_no_outweighs_another_row_and_a_status_is_still_an_attribute():
    reading = read_users(io.BytesIO(b"user_id,opted_out,status\nann,true,\nann,false,active\nbo,,inactive"))
    found = [(it.value.opted_out, it.value.attributes) for it in reading]
    assert found == [(True, None), (True, {"status": "active"}), (True, {"status": "inactive"})]
    assert [it.code for it in reading.warnings] == ["opt_out_wins"]


def test_a_blank_row_of_a_user_who_said_no_is_a_no_too():
    reading = read_users(io.BytesIO(b"user_id,opted_out\nann,true\nann,\nbo,"))
    assert [it.value.opted_out for it in reading] == [True, True, None]


def test_a_file_of_users_with_no_ids_says_that_nothing_was_loaded():
    reading = read_users(io.BytesIO(b"user_id,opted_out\n,true"))
    assert (reading.entries(), [it.code for it in reading.warnings]) == ([], ["nothing_loaded"])


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title.removeprefix("hidden_"))
        sheet.sheet_state = "hidden" if title.startswith("hidden_") else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


MEMBERS = [["token", "user_id"], ["ok-1", "ann"]]


@pytest.mark.parametrize(
    ("sheets", "named"),
    [
        ({"All": MEMBERS, "Unsubscribed": [["ok-1"]]}, "Unsubscribed"),
        ({"All": MEMBERS, "hidden_配信停止": [["email"], ["ann@example.com"]]}, "配信停止"),
        ({"All": MEMBERS, "Blocked": [["ann"]]}, "Blocked"),
        ({"All": MEMBERS, "Other": [["ab" * 32]]}, "Other"),
        ({"Opt-outs": MEMBERS}, "Opt-outs"),
    ],
)
def test_a_sheet_that_may_list_those_who_said_no_is_named(sheets, named):
    body = workbook(**sheets)
    for reading in (read_audience(io.BytesIO(body), "token"), read_devices(io.BytesIO(body))):
        with pytest.raises(Invalid, match=f'sheet.*"{named}"'):
            reading.entries()


def test_a_sheet_of_notes_is_passed_over_and_one_of_opt_outs_can_be_imported():
    assert read_address_list(workbook(All=MEMBERS, Notes=[["For the sale"]], Unsubscribed=[]), "token").addresses == [
        "ok-1"
    ]
    opt_outs = workbook(Unsubscribed=[["user_id", "opted_out"], ["ann", True]])
    assert [it.value.opted_out for it in read_users(io.BytesIO(opt_outs))] == [True]


def test_nobody_whom_a_file_marks_gets_the_push(product):
    file = b"token,Member status\nok-1,Subscribed\nok-2,Unsubscribed"
    send(product, {"audience": product.ok("POST", "/v1/audiences", file, CSV)["id"]})
    product.ok("POST", "/v1/devices", file, CSV)
    send(product, {"all": True})
    assert product.seen() == {"ok-1": 2}
    assert registered(product)["ok-2"]["opted_out"]


def test_a_file_of_users_opts_them_out_and_a_later_one_does_not_undo_it(product):
    register(product, {"token": "ok-1", "user_id": "ann"}, {"token": "ok-2", "user_id": "bo"})
    product.ok("POST", "/v1/users", b"user_id,notifications\nann,on\nbo,off", CSV)
    assert product.ok("POST", "/v1/users", b"user_id,notifications\nbo,on", CSV)["outdated"] == 1
    send(product, {"all": True})
    assert product.seen() == {"ok-1": 1}
