"""The project's zone, categories and expiry in the console: setting them, and what they mean for the booking form."""

import pytest

from tests.support.product import DAY, HOUR
from tests.support.schedules import schedule
from tests.web.console.form.filling import agreed, filled, register_readers, shown


def test_an_admin_sets_them(product, admin):
    page = admin.get("/console/settings")
    assert page.press("Save", time_zone="Mars").error("time_zone")
    page.press("Save", time_zone="asia/tokyo", require_category="yes")
    assert page.press("Save the category", category_name="news", quiet_from="21:00").error("quiet_to")
    page = page.press("Save the category", category_name="news", quiet_from="21:00", quiet_to="08:00")
    assert "Quiet from 21:00 to 08:00" in page.one(id="category-news").text
    page.follow("Edit").press("Save the category", cap_max="1")
    stored = product.ok("GET", "/v1/settings")
    assert (stored["time_zone"], stored["require_category"]) == ("Asia/Tokyo", True)
    assert stored["categories"]["news"]["quiet_hours"] == {"from": "21:00", "to": "08:00"}


def test_the_projects_zone_outranks_the_browsers_but_not_the_viewers_choice(product, editor):
    def offered():
        return editor.get("/console/book").one(id="time_zone")["value"]

    editor.http.cookies.set("pushahead_browser_zone", "Europe/Paris")
    assert offered() == "Europe/Paris"
    product.settings(time_zone="Asia/Tokyo")
    assert offered() == "Asia/Tokyo"
    editor.get("/console").press("Set", zone="America/Chicago")
    assert offered() == "America/Chicago"


@pytest.mark.slow
def test_the_form_asks_for_a_category_whenever_there_are_any(product, editor):
    plain = editor.get("/console/book").press("Book", **filled(product)).id
    product.settings(categories={"news": {}})
    form = editor.get("/console/book")
    for button in ("Book", "Save as draft"):
        assert form.press(button, **filled(product)).error("category") == "Choose a category"
    copy = editor.get(f"/console/book?copy={plain}")
    assert copy.press("Book", send_at=filled(product)["send_at"]).error("category")
    assert len(product.items("/v1/reservations")) == 1
    for typed, category in [
        ({"category": "news"}, "news"),
        ({"category": "-"}, None),
        ({"source": "topic", "topic": "a"}, None),
    ]:
        id = editor.get("/console/book").press("Book", **filled(product, **typed)).id
        assert product.get(id)["category"] == category
    editor.get(f"/console/reservations/{plain}/edit").press("Save changes", title="Mended")
    assert product.get(plain)["revision"] == 2


def test_a_required_category_is_not_asked_of_a_test(product, editor):
    product.settings(categories={"news": {}}, require_category=True)
    form = editor.get("/console/book")
    assert form.press("Book", **filled(product, category="-")).error("category")
    form.press("Send a test", title="Trying", test_address="ok-1")
    product.advance(1)
    assert shown(product) == [{"title": "Trying"}]


def test_braces_go_out_as_they_are_only_after_a_question(product, editor):
    register_readers(product)
    typed, form = filled(product, source="all", title="Hi {{ first_name }}"), editor.get("/console/book")
    assert all("Personalise" in form.press(it, **typed).one(id="question").text for it in ("Book", "Save as draft"))
    assert product.items("/v1/reservations") == []
    assert product.get(agreed(form.press("Save as draft", **typed)).id)["status"] == "paused"
    id = product.book({"all": True}, HOUR)
    agreed(editor.get(f"/console/reservations/{id}/edit").press("Save changes", title="{{ as written }}"))
    assert product.get(id)["message"]["notification"]["title"] == "{{ as written }}"


def test_an_expiry_that_is_typed_also_ends_the_ttl(product, editor):
    def delivery(page):
        return [product.get(page.id)["delivery"][name] for name in ("expires_after_seconds", "cap_ttl")]

    def book(**typed):
        return editor.get("/console/book").press("Book", **filled(product, **typed))

    plain = book()
    assert delivery(plain) == [DAY, False]
    assert delivery(book(expires_after_seconds="600")) == [600, True]
    assert delivery(book(expires_after_seconds="600", cap_ttl="no")) == [600, False]
    edited = editor.get(f"/console/reservations/{plain.id}/edit").press("Save changes", expires_after_seconds="600")
    assert delivery(edited) == [600, True]


def test_an_edit_leaves_quiet_hours_on_the_projects_clock(product, editor):
    product.settings(time_zone="Asia/Tokyo")
    year, night = product.now().year + 1, {"quiet_hours": {"from": "21:00", "to": "08:00"}}
    id = product.book(send_at=f"{year}-07-01T02:00Z", delivery=night)
    form = editor.get(f"/console/reservations/{id}/edit")
    assert [form.one(id=it)["value"] for it in ("send_at", "time_zone")] == [f"{year}-07-01T11:00", "Asia/Tokyo"]
    form.press("Save changes", send_at=f"{year}-07-01T22:00")
    assert product.get(id)["starts_at"] == f"{year}-07-01T23:00:00Z"


@pytest.mark.slow
@pytest.mark.stand_in
def test_showing_schedules_during_a_stop_does_not_read_the_settings_for_each(product, editor):
    def reads():
        before = product.ok("GET", "/_local/usage")["reads"]
        product.ok("GET", "/v1/schedules")
        assert [editor.get(f"/console/{page}").status for page in ("schedules", "calendar")] == [200, 200]
        return product.ok("GET", "/_local/usage")["reads"] - before

    product.settings(paused=True)  # Which is never cached.
    schedule(product, "0 * * * *")
    with_one = reads()
    for _ in range(5):
        schedule(product, "0 * * * *")
    assert reads() - with_one == 5 * 3
