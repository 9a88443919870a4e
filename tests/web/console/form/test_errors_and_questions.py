"""The form catches a costly slip, and says what is wrong in plain words."""

from datetime import timedelta

from tests.support.product import DAY, tokens
from tests.web.console.form.filling import agreed, filled, question, register_readers, shown
from tests.web.console.visitor import Visitor


def test_it_asks_before_a_push_that_is_probably_not_meant(product, editor):
    register_readers(product)
    form, just_now = editor.get("/console/book"), f"{product.now() - timedelta(minutes=3):%Y-%m-%dT%H:%M}"
    for typed, words in (
        ({"source": "segment", "segment_tags": "nwes"}, "Nobody would get this push"),
        ({"source": "segment", "segment_exclude_tags": "staf"}, "No device has the tag “staf”"),
        ({"source": "all", "send_at": just_now, "time_zone": "UTC"}, "This goes to 12 recipients now"),
        ({"title": "Hi {{ first_name }}"}, "tick the box under Personalise"),
    ):
        assert words in question(form.press("Book", **filled(product, **typed)))
    assert product.items("/v1/reservations") == []


def test_now_means_now_whatever_the_devices_clocks_say(product, editor):
    zones = ("Pacific/Kiritimati", "Europe/London", "Pacific/Pago_Pago")
    product.ok(
        "POST", "/v1/devices", {"devices": [{"token": f"ok-{n}", "time_zone": it} for n, it in enumerate(zones)]}
    )
    id = editor.get("/console/book").press("Book", **filled(product, source="all", when="now", local_time="yes")).id
    product.advance(10)
    assert product.counts(id) == {"accepted": 3}


def test_a_second_follow_up_is_questioned(product, editor):
    id = product.book(["ok-1", "ok-2"], in_seconds=DAY)
    product.verb(id, "cancel")
    first, second = (editor.get(f"/console/book?unsent_of={id}") for _ in range(2))
    later = {"send_at": filled(product)["send_at"]}
    follow_up = first.press("Book", **later).id
    assert first.press("Book", **later).id == follow_up, "a second click is not a second follow-up"
    asked = second.press("Book", **later)
    assert "would get both" in question(asked)
    assert asked.follow("See it").id == follow_up


def test_values_are_read_as_people_type_them(product, editor):
    register_readers(product)
    table = "name,user_id,opted_out\r\nAnn,u1,no\r\nBo,u2,\r\nCy,u3,no\r\nDi,u4,yes"
    for users in ("u1, u2, u3", "u1;u2;u3", "u1,\r\nu2,\r\nu3", "User ID\r\nu1\r\nu2\r\nu3", table):
        typed = filled(product, source="users", users=users, time_zone="tokyo", max_per_second="4,500")
        push = product.get(agreed(editor.get("/console/book").press("Book", **typed)).id)
        assert push["to"] == {"users": ["u1", "u2", "u3"]}, users
        assert (push["time_zone"], push["delivery"]["max_per_second"]) == ("Asia/Tokyo", 4_500)
    headless = editor.get("/console/book").press("Book", **filled(product, source="users", users="u1,Ann\r\nu2,Bo"))
    assert "several columns" in headless.error("users")


def test_a_pasted_table_is_read_for_consent_as_a_file_is(product, editor):
    product.ok("POST", "/v1/devices", {"devices": [{"token": "ok-9", "user_id": "ok-1"}]})
    for source, field, header in (("tokens", "addresses", "token"), ("users", "users", "user_id")):
        table = f"{header},Member status\r\nok-1,Subscribed\r\nok-2,Unsubscribed"
        booked = editor.get("/console/book").press(
            "Book", **filled(product, source=source, title=source, **{field: table})
        )
        assert product.get(agreed(booked).id)["to"] in ({"tokens": 1}, {"users": ["ok-1"]})
        unclear = filled(product, source=source, **{field: f"{table}\r\nok-3,Cleaned"})
        complaint = editor.get("/console/book").press("Book", **unclear).error(field)
        assert '"Member status"' in complaint and "the header subscribed or unsubscribed, or remove it" in complaint


def test_every_error_is_shown_at_once_and_in_the_forms_own_words(product, editor):
    form = editor.get("/console/book").press("Add a translation")
    typed = filled(product, body="é" * 2_500, send_at="2020-01-01T09:00", max_retries="99", trial_percent="100")
    page = form.press("Book", **typed | {"source": "users", "locale-0-title": "Soldes", "data": "post"})
    assert page.error("send_at").startswith("Wed 1 Jan 2020, 09:00 is in the past")
    assert page.error("max_retries") == "Give 20 or less"
    assert page.error("trial_percent") == "Give less than 100"
    assert page.error("users") == "Say who gets it"
    assert "which language" in page.error("locale-0-tag")
    assert "Language of translation 1" in page.one(id="mistakes").text
    assert len(page.one(id="mistakes").all("li")) == 7
    cut = int(page.error("body").partition("Cut about ")[2].split()[0])
    assert 450 < cut < 600
    assert form.press("Book", **filled(product, body="é" * (2_500 - cut - 1))).id
    assert "longest field" in form.press("Check", **filled(product, data="long=" + "x" * 5_000)).error("data")
    summary = form.press("Check", **filled(product, image="http://example.com/a.png")).one(id="summary").text
    assert "The image is not an https:// URL" in summary


def test_an_error_in_a_variant_or_a_translation_is_marked_there_alone(product, editor):
    form = editor.get("/console/book").press("Add a translation").press("Add a variant").press("Add a variant")
    typed = filled(product, track="yes", trial_percent="10", trial_then="best")
    typed |= {"locale-0-tag": "fr", "locale-0-title": "Soldes"}
    for field, text, words in (
        ("variant-2-name", "a", "Another variant has this name"),
        ("variant-2-name", "last day", "letters, digits and dashes"),
        ("locale-0-body", "x" * 5_000, "Cut about"),
        ("variant-1-locale-0-body", "x" * 5_000, "Cut about"),
    ):
        page = form.press("Book", **typed | {field: text})
        assert (words in page.error(field), len(page.one(id="mistakes").all("li"))) == (True, 1), field
    fewer = editor.post("/console/book", form.one(id="push-form").fields | typed | {"action": "remove variant-1"})
    assert list(product.get(fewer.press("Book").id)["variants"]) == ["a", "c"]


def test_a_schedule_is_picked_without_cron_and_put_in_words(product, editor):
    form, year = editor.get("/console/new-schedule"), product.now().year + 1
    typed = {"title": "Digest", "addresses": "ok-1", "time_zone": "Tokyo"}
    asked = form.press("Create schedule", **typed, pattern="cron", cron="* 18 * * MON-FRI")
    assert "60 times a day" in question(asked)
    assert [run.text[-5:] for run in asked.one(id="runs").all("li")][1].startswith("18:")
    assert (
        form.press("Check", **typed, pattern="cron", cron="0 25 * * *")
        .error("cron")
        .startswith("The hour part is mistyped")
    )
    assert "before the first run" in form.press("Check", **typed, at="18:30", until="2020-01-01").error("until")
    page = form.press("Create schedule", **typed, at="18:30", on_sat="no", on_sun="no", until=f"{year}-07-01")
    schedule = product.ok("GET", f"/v1/schedules/{page.id}")
    assert schedule["cron"] == "30 18 * * MON,TUE,WED,THU,FRI"
    assert schedule["until"].startswith(f"{year}-07-01T14:59:59")
    again = page.follow("Edit").one(id="push-form").fields
    assert [again[name] for name in ("at", "on_fri", "on_sat", "cron", "until_time")] == ["18:30", "yes", "no", "", ""]


def test_a_test_is_of_the_chosen_text_and_says_when_it_is_held(product, editor):
    register_readers(product)
    form = editor.get("/console/book").press("Add a translation").press("Add a variant")
    typed = {"title": "Hi {{ first_name }}", "template": "yes", "locale-0-tag": "FR", "locale-0-body": "Soldes"}
    typed |= {"variant-1-title": "{{ first_name }}, {{ coupon }}", "test_address": "ok-1"}
    product.settings(paused=True)
    assert "the test is held" in form.press("Send a test", **typed, test_version="variant-1/locale-0").text
    product.settings(paused=False)
    product.advance(120)
    assert shown(product) == [{"title": "<i>Ann1, [coupon]", "body": "Soldes"}]


def test_the_summary_says_that_a_traffic_plan_slows_it(product, editor):
    product.settings(traffic_plan={"steps": [{"max_per_second": 2, "soak_seconds": DAY}]})
    page = editor.get("/console/book").press("Check", **filled(product, when="now", addresses="\n".join(tokens(600))))
    assert "share 2 a second" in page.one(id="summary").text
    assert page.one(id="summary").text.count("traffic plan") == 1
    assert "About 5 min" in page.one(id="summary").text


def test_a_read_only_key_gets_no_form(product):
    reader, id = Visitor(product.url, "read-key"), product.book(in_seconds=DAY)
    for path in ("book", "new-schedule", f"reservations/{id}/edit", f"reservations/{id}/amend"):
        assert reader.get(f"/console/{path}").status == 403
