"""A preview says whom a push would miss, and a booking warns of a second follow-up."""

import pytest

from tests.support.product import DAY, tokens

GREETING = {"message": {"notification": {"title": "Hi {{ first_name }}"}}, "template": True}
CAPPED = {"offers": {"cap": {"max": 1, "per_seconds": DAY}}}


def preview(product, to, **fields):
    return product.ok("POST", "/v1/preview", product.body(to, **fields))


def codes(reply):
    return [it["code"] for it in reply["warnings"]]


@pytest.mark.slow
def test_a_sample_has_its_size_and_a_fair_estimate_even_from_a_sorted_file(product):
    rows = [f"{token},{'' if n < 5_000 else 'Ann'}" for n, token in enumerate(tokens(40_000))]
    id = product.ok("POST", "/v1/audiences?keep=first_name", "\n".join(["token,first_name", *rows]).encode())["id"]
    seen = preview(product, {"audience": id}, **GREETING)
    (skip,) = seen["skips"]
    assert (seen["sampled"], skip["sampled"], skip["exact"]) == (1_000, 1_000, False)
    assert seen["missing"] == {"first_name": skip["count"]}
    assert 4_000 < skip["estimate"] < 6_000
    assert seen["estimated_reach"] == 40_000 - skip["estimate"]


def test_a_preview_foresees_the_cap_and_takes_no_place_under_it(product):
    product.settings(categories=CAPPED)
    product.book(tokens(3), category="offers")
    product.advance(5)
    product.ok("POST", "/v1/devices", {"devices": [{"token": "ok-out", "opted_out": True}]})
    nobody = preview(product, [*tokens(3), "ok-out"], category="offers")
    assert (nobody["head_count"], nobody["estimated_reach"], codes(nobody)) == (3, 0, ["all_skipped"])
    assert preview(product, tokens(3), in_seconds=DAY + 600, category="offers")["skips"] == []
    some = preview(product, tokens(5), category="offers")
    assert some["skips"] == [
        {"reason": "CAPPED", "attribute": None, "count": 3, "sampled": 5, "estimate": 3, "exact": True}
    ]
    id = product.book(tokens(5), category="offers")
    product.advance(5)
    assert product.counts(id) == {"accepted": some["estimated_reach"], "skipped": 3}


def test_a_follow_up_is_warned_of_any_other_that_reaches_its_people(product):
    def follow_up(id):
        return product.ok("POST", "/v1/reservations", product.body({"unsent_of": id}, in_seconds=DAY))

    def cancelled(id):
        product.verb(id, "cancel")
        product.advance(5)
        return id

    first = cancelled(product.book(tokens(2), in_seconds=DAY))
    second = cancelled(follow_up(first)["id"])
    third = follow_up(second)
    assert codes(third) == []
    assert codes(product.ok("PATCH", f"/v1/reservations/{third['id']}", {"name": "Not its own rival"})) == []
    fourth = follow_up(first)
    assert codes(fourth) == ["followed_up_twice"] and third["id"] in fourth["warnings"][0]["message"]
    cancelled(third["id"])
    assert fourth["id"] in preview(product, {"unsent_of": second})["warnings"][0]["message"]
    cancelled(fourth["id"])
    assert codes(preview(product, {"unsent_of": first})) == []


def test_an_image_with_a_space_at_its_end_is_warned_of(product):
    message = {"notification": {"title": "Sale", "image": "https://example.com/a.png "}}
    assert codes(preview(product, None, message=message)) == ["image_not_https"]
