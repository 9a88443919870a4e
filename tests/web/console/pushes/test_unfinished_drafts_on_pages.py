"""Drafts that have no time or no audience yet."""

from tests.support.product import DAY, HOUR, tokens


def test_a_draft_with_no_time_is_on_no_day_and_goes_when_it_is_booked(product, editor):
    id = product.without_chores().book(tokens(1), send_at="when_resumed", paused=True)
    today = product.now().date()
    assert id not in editor.get("/console/calendar").reply.text
    product.advance(3 * DAY)
    for query in ("", "?status=draft"):
        first_page = editor.get(f"/console{query}")
        assert first_page.one(id="undated").all(id=f"row-{id}") and not first_page.all(id=f"active-{id}")
    for query in ("?view=past", f"?day={today}"):
        assert not editor.get(f"/console{query}").all(id=f"row-{id}")
    page = editor.get(f"/console/reservations/{id}")
    assert "No time yet" in page.text and "When At once" in page.text
    assert "Planned for" not in page.text and "it expires" not in page.text
    page.press("Book this draft")
    product.advance()
    assert product.counts(id) == {"accepted": 1}


def test_a_draft_with_no_audience_offers_edit_and_not_book(product, editor):
    id = product.without_chores().ok("POST", "/v1/reservations", product.body({}, paused=True))["id"]
    product.advance(HOUR)
    card = editor.get("/console").one(id=f"active-{id}")
    assert card.all("a")[-1].text == "Edit" and not card.all("button")
    assert "No audience" in editor.get("/console?view=past").one(id=f"row-{id}").text
    page = editor.get(f"/console/reservations/{id}/confirm")
    assert page.id == id and "must be edited first. It doesn't expire" in page.one(id="reason").text
    assert "Book it…" not in page.text and "it expires" not in page.text
