"""An edit names the texts that still go out in place of the one that it changed."""

import pytest

from pushahead.booking.warnings import kept_texts
from pushahead.reservations.bookings import Booking
from pushahead.values.inputs import merge_patch
from tests.support.product import HOUR
from tests.support.reservations import ALL, titled
from tests.support.schedules import schedule
from tests.web.console.visitor import Visitor

PLAIN = {"to": {"source": "all"}, "message": {"notification": {"title": "Old", "body": "Old"}}}
NEW, OWN, JA = {"message": titled("New")}, {"message": titled("Own")}, {"locales": {"ja": {"title": "旧"}}}
NEW_JA, NEW_BODY = {"locales": {"ja": {"title": "新"}}}, {"message": {"notification": {"body": "New"}}}
ANDROID = {"message": {"android": titled("Own"), "apns": {"payload": {"aps": {"alert": "Own"}}}}}


def in_b(patch):
    return {"variants": {"a": {}, "b": patch}}


@pytest.mark.parametrize(
    ("own", "patch", "kept"),
    [
        ({}, NEW, ""),
        (JA, NEW, "locales.ja.title"),
        (JA, NEW | NEW_JA, ""),
        (JA, NEW_JA, ""),
        (JA, NEW_BODY, ""),
        (ANDROID, NEW, "message.android.notification.title"),
        (ANDROID, NEW_BODY, "message.apns.payload.aps.alert"),
        (in_b(OWN | JA), NEW, "variants.b.message.notification.title; variants.b.locales.ja.title"),
        (in_b(OWN), in_b(NEW), ""),
        (in_b(OWN), NEW | in_b(NEW), ""),
        (in_b(OWN) | JA, in_b(NEW), "locales.ja.title"),
        (in_b(JA) | JA, NEW_JA, "variants.b.locales.ja.title"),
        (in_b(ANDROID), in_b(NEW), "variants.b.message.android.notification.title"),
    ],
)
def test_each_text_that_stands_in_for_a_changed_one_is_named(own, patch, kept):
    before = merge_patch(PLAIN, own)
    warnings = kept_texts(Booking.model_validate(before), Booking.model_validate(merge_patch(before, patch)))
    assert [it.message.partition(": ")[2] for it in warnings] == ([f"{kept}."] if kept else [])


def test_amendments_and_patches_warn_until_the_next_change(product):
    def kept(method, path, patch):
        return [it["message"] for it in product.ok(method, path, patch)["warnings"] if it["code"] == "text_kept"]

    push = f"{ALL}/{product.book({'all': True}, HOUR, **JA)}"
    for n, (method, path) in enumerate(
        (("PATCH", push), ("PATCH", schedule(product, to={"all": True}, **JA)), ("POST", f"{push}/amend"))
    ):
        [warning] = kept(method, path, {"message": titled(f"New {n}")})
        assert "locales.ja.title" in warning
    page = Visitor(product.url, "local").get(push.replace("/v1", "/console"))
    assert "left as they were: the ja translation's title." in page.text
    assert kept("POST", f"{push}/amend", NEW_JA) == []
