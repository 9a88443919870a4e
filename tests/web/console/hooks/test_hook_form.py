"""Making and editing a hook, and its secret."""

import json
import re

import pytest

from pushahead.cms.vendors import VENDORS
from tests.support.cms import SECRET, call_hook, put_hook
from tests.support.product import MINUTE
from tests.web.console.form.filling import EVERYTHING, SEGMENT, shown
from tests.web.console.visitor import Visitor

NEW = {"cms": "generic", "hook_name": "news", "topic": "news"}
EDIT, REPLACE = "/console/hooks/news/edit", "/console/hooks/news/secret"


def stored(product):
    return product.ok("GET", "/v1/hooks/news")


def publish(product, secret):
    return call_hook(product, VENDORS["generic"].sample(product.now()), secret=secret)


def previewed(page):
    return [page.one(id="filled").one(**{"data-mirror": part}).text for part in ("title", "body")]


def test_a_hook_made_with_the_defaults_pushes_what_its_preview_showed(product, admin):
    form = admin.get("/console/hooks").follow("Any other CMS")
    made = form.press("Create the hook", hook_name=" News ", source="tokens", addresses="ok-1")
    assert made.one(id="secret").text == form.one("input", id="secret")["value"]
    assert made.one(id="url").text == f"{product.url}/v1/app/hooks/news"
    assert publish(product, made.one(id="secret").text).json()["action"] == "booked"
    product.advance(2 * MINUTE)
    assert [[it["title"], it["body"]] for it in shown(product)] == [previewed(form)]


def test_the_defaults_work_for_each_sample_and_every_listed_field_can_be_written(admin):
    for cms in VENDORS:
        form = admin.get(f"/console/new-hook?cms={cms}")
        assert all(previewed(form)) and form.one(id="outcome").text.startswith("It would book this push."), cms
        assert not form.all(id="mistakes")
        rows = [[cell.text for cell in row.all("td")] for row in form.one(id="fields").one("tbody").all("tr")]
        rows = [(tag, value) for tag, value in rows if value != "Nothing, for this entry"]
        texts = {tag: value for tag, value in rows if re.search("[A-Z].* ", value)}
        assert previewed(form.press("Check", body=" | ".join(texts)))[1] == " | ".join(texts.values()), cms
        every_field = " ".join(tag for tag, _ in rows)
        assert "would book" in form.press("Check", body=every_field).one(id="outcome").text, cms


def test_the_preview_follows_a_pasted_body_and_says_why_it_would_not_push(product, admin):
    form = admin.get("/console/new-hook")
    body = {"id": 7, "version": 1, "published": True, "entry": {"title": "<i>Tea</i> {{ x }}", "desk": "food"}}

    def check(pasted=body, **typed):
        return form.press("Check", **NEW, test_body=json.dumps(pasted), **typed)

    assert previewed(check(body="From {{ entry.desk }}")) == ["<i>Tea</i> {{ x }}", "From food"]
    assert not check().one(id="fields").all("i") and "template" not in check().one(id="summary").text
    assert "came out empty: the body, the image, the link." in check().one(id="outcome").text
    left_out = check(only_if="entry.desk == 'sport'")
    assert "doesn't meet the hook's condition" in left_out.one(id="outcome").text and previewed(left_out)[0]
    assert "It would fail. The title reads entry.dsk," in check(title="{{ entry.dsk }}").one(id="outcome").text
    assert "It would fail." in check({}).one(id="outcome").text
    assert "not JSON" in form.press("Check", **NEW, test_body="{oops").one(id="outcome").text
    assert product.items("/v1/hooks") == product.items("/v1/reservations") == []


def test_every_mistake_is_shown_beside_its_field_and_nothing_typed_is_lost(product, admin):
    typed = {"hook_name": "my news", "secret": "short", "title": "{{ titel }}", "only_if": "{{ x }}"}
    typed |= {"delay_seconds": "soon", "time_zone": "Atlantis", "others": '{"delivery": {"max_retries": 99}}'}
    page = admin.get("/console/new-hook").press("Create the hook", **typed)
    assert page.status == 422 and typed.items() <= page.one(id="push-form").fields.items()
    assert {name: page.error(name) for name in ("cms", "topic", "delay_seconds", "others")} == {
        "cms": "Choose your CMS",
        "topic": "Say who gets it",
        "delay_seconds": "Give a whole number",
        "others": "“delivery.max_retries” Give 20 or less",
    }
    assert all(page.error(name) for name in typed)
    assert product.items("/v1/hooks") == []


def test_a_category_must_be_chosen_and_the_other_options_are_saved(product, admin):
    product.settings(categories={"news": {}})
    typed = NEW | {"source": "segment", "segment_tags": "readers", "as_draft": "yes", "delay_seconds": "1,200"}
    asked = admin.get("/console/new-hook").press("Create the hook", **typed, only_if=" entry.featured ")
    assert asked.error("category") == "Choose a category"
    ruled = asked.press("Add a condition")
    ruled.press("Create the hook", category="news", **{"where-0-attribute": "plan", "where-0-value": "gold"})
    hook = stored(product)
    assert (hook["only_if"], hook["delay_seconds"]) == ("entry.featured", 1_200)
    assert (hook["booking"]["category"], hook["booking"]["paused"]) == ("news", True)
    where = [{"attribute": "plan", "op": "=", "value": "gold"}]
    assert hook["booking"]["to"] == {"segment": {"tags": ["readers"], "where": where}}


def test_a_second_click_is_harmless_and_a_taken_name_is_refused(product, admin):
    form = admin.get("/console/new-hook")
    first, second = (form.press("Create the hook", **NEW) for _ in range(2))
    assert first.one(id="secret").text == second.one(id="secret").text
    before = stored(product)
    for other, typed in ((admin.get("/console/new-hook"), {}), (form, {"title": "Other"})):
        refused = other.press("Create the hook", **NEW | typed | {"hook_name": "NEWS"})
        assert refused.error("hook_name").startswith("There is already a hook with this name")
    assert stored(product) == before and len(product.items("/v1/history")) == 1
    assert publish(product, first.one(id="secret").text).ok


def test_contentful_needs_its_own_secret(admin):
    refused = admin.get("/console/new-hook").press("Create the hook", **NEW | {"cms": "contentful"})
    assert refused.error("secret").startswith("Contentful makes its own")
    assert refused.press("Create the hook", secret=f" {'c' * 64} ").one(id="secret").text == "c" * 64
    assert admin.get(REPLACE).one(id="secret")["value"] == ""


@pytest.mark.parametrize(
    "to",
    [
        {"segment": SEGMENT},
        {"segment": {"tags": ["{{ entry.desk }}"], "where": None, "any_tags": None}, "topic": None},
        {"users": ["ann", "b,c"]},
    ],
    ids=["segment", "odd segment", "users"],
)
def test_editing_keeps_everything_else_that_the_api_gave(product, admin, to):
    product.settings(categories={"news": {}})
    message = EVERYTHING["message"] | {"notification": {"title": "{{ title }}", "body": " Two\r\nlines"}}
    booking = EVERYTHING | {"to": to, "message": message, "template": False, "category": "News", "paused": False}
    before = put_hook(product, booking=booking, only_if="entry.title", delay_seconds=0)
    form = admin.get(EDIT)
    assert "has variants under “Other booking fields”" in form.text
    assert form.press("Save changes").status == 200 and stored(product) == before
    form.press("Save changes", title="New: {{ title }}")
    message["notification"]["title"] = "New: {{ title }}"
    assert stored(product)["booking"] == booking
    assert (stored(product)["only_if"], stored(product)["delay_seconds"]) == ("entry.title", 0)
    assert publish(product, SECRET).ok
    admin.get(EDIT).press("Save changes", source="all")
    assert [admin.get(f"/console/{path}").status for path in ("hooks", "history")] == [200, 200]


def test_a_message_in_a_loose_spelling_can_be_edited(product, admin):
    put_hook(product, {"notification": [], "data": {"link": 42}})
    admin.get(EDIT).press("Save changes", title="{{ title }}")
    assert stored(product)["booking"]["message"] == {"notification": {"title": "{{ title }}"}, "data": {"link": 42}}


def test_two_admins_cannot_undo_each_other(product, admin):
    put_hook(product)
    mine, theirs = admin.get(EDIT), Visitor(product.url, "local").get(EDIT)
    secret, page = admin.get(REPLACE), admin.get("/console/hooks/news")
    assert [theirs.press("Save changes", delay_seconds="5").status for _ in range(2)] == [200, 200]
    before = stored(product)
    refused = mine.press("Save changes", title="Mine")
    assert "Someone else has edited" in refused.text and refused.one(id="title")["value"] == "Mine"
    assert [it.status for it in (refused.press("Save changes"), secret.press("Replace the secret"))] == [412, 412]
    assert page.press("Delete this hook").status == 412
    assert stored(product) == before and before["revision"] == 2

    product.ok("DELETE", "/v1/hooks/news")
    product.advance(1)
    assert put_hook(product, delay_seconds=9)["revision"] == 1
    assert mine.press("Save changes", title="Mine").status == 412


def test_a_secret_is_shown_only_as_it_is_made_or_replaced(product, admin):
    put_hook(product)
    form = admin.get("/console/hooks/news").follow("replace the secret")
    assert form.press("Replace the secret", secret="x" * 17).error("secret")
    assert publish(product, SECRET).ok
    first, second = (form.press("Replace the secret") for _ in range(2))
    secret = first.one(id="secret").text
    assert second.one(id="secret").text == secret and stored(product)["revision"] == 2
    assert (publish(product, SECRET).status_code, publish(product, secret).status_code) == (401, 200)

    pages = [admin.get(path) for path in (EDIT, REPLACE, "/console/hooks", "/console/hooks/news", "/console/history")]
    pages.append(pages[0].press("Save changes", delay_seconds="-1"))
    elsewhere = [first.path, first.reply.headers, admin.http.cookies, list(product.log_lines)]
    for text in [page.reply.text for page in pages] + list(map(str, elsewhere)):
        assert secret not in text and SECRET not in text
    assert first.reply.headers["Cache-Control"] == "no-store"
