"""A draft needs no time and no audience."""

import pytest

from tests.support.product import DAY
from tests.web.console.form.filling import agreed, filled


def test_a_draft_keeps_its_time_and_audience_open_through_edits(product, editor):
    form = editor.get("/console/book")
    assert form.press("Book", title="An idea").error("addresses")
    id = form.press("Save as draft", title="An idea").id

    def lacks_after(**typed):
        assert agreed(editor.get(f"/console/reservations/{id}/edit").press("Save changes", **typed)).id == id
        assert product.get(id)["draft"]
        return product.get(id)["lacks"]

    assert (lacks_after(), product.get(id)["revision"]) == (["send_at", "to"], 1)
    assert lacks_after(title="A better idea", time_zone="Europe/Paris") == ["send_at", "to"]
    assert lacks_after(addresses="ok-1") == ["send_at"]
    assert lacks_after(when="later", send_at=filled(product)["send_at"]) == []
    assert lacks_after(when="now") == ["send_at"]
    assert lacks_after(source="topic") == ["send_at", "to"]
    product.verb(id, "cancel")
    copy = editor.get(f"/console/book?copy={id}")
    assert product.get(copy.press("Save as draft").id)["lacks"] == ["send_at", "to"]
    assert product.get(copy.press("Book", **filled(product, when="later", key="another")).id)["lacks"] == []


@pytest.mark.slow
def test_a_draft_saved_with_now_never_expires_and_goes_when_it_is_booked(product, editor):
    id = editor.get("/console/book").press("Save as draft", **filled(product, when="now")).id
    product.without_chores().advance(3 * DAY)
    editor.get(f"/console/reservations/{id}").press("Book this draft")
    product.advance()
    assert product.counts(id) == {"accepted": 2}
