"""A role that may book but not look people up sees no attribute, user id or address that it didn't give."""

import pytest

from tests.support.product import DAY, tokens
from tests.web.console.form.filling import agreed, filled, register_readers, shown
from tests.web.console.visitor import KEYS, Visitor

TEXT = {"notification": {"title": "Hi {{ first_name }}", "body": "{{ points | plus: 1 }} points"}}


@pytest.fixture
def product(start_product):
    product = start_product(config={"api_keys": f"{KEYS},desk:editor:editor-key"})
    register_readers(product)
    return product


@pytest.fixture
def editor(product):
    return Visitor(product.url, "editor-key")


def test_previews_and_tests_have_stand_ins_and_still_count_who_lacks_a_value(product, editor):
    body = product.body({"all": True}, message=TEXT, template=True)
    reply = product.call("POST", "/v1/preview?validate=true", body, key="editor-key")
    assert "Ann" not in reply.text and reply.json()["missing"] == {"first_name": 3}
    assert [it["notification"]["title"] for it in reply.json()["samples"]] == ["Hi [first_name]"]
    assert "Ann" in product.call("POST", "/v1/preview", body).text
    typed = filled(product, source="all", title="Hi {{ first_name }}", template="yes", test_address="ok-1")
    page = editor.get("/console/book").press("Check", **typed)
    assert "Ann" not in page.text and "Hi [first_name]" in page.one(id="samples").text
    assert "3 recipients would be skipped for lack of “first_name”" in page.text
    assert "Ann" not in page.press("Send a test").follow("See its result").text


def test_a_triggers_test_shows_stand_ins_and_sends_the_real_values(product, editor):
    message = {"notification": {"title": "Hi {{ first_name }}", "body": '{{ event.item | default: "it" }}'}}
    product.ok("PUT", "/v1/triggers/cart", {"on": "cart", "message": message})

    def test(**given):
        return product.call("POST", "/v1/triggers/cart/test", given, key="editor-key").json()["messages"]

    (seen,) = test(user_id="u3")
    assert (seen["message"]["notification"], seen["locale"]) == ({"title": "Hi [first_name]", "body": "it"}, None)
    assert test(user_id="u4")[0]["missing"] == ["first_name"]
    page = editor.get("/console/triggers/cart/edit").press("Send a test", test_user="u3")
    assert "Ann" not in page.text and "Hi [first_name]" in page.text
    product.advance(5)
    assert [it["title"] for it in shown(product)] == ["Hi <i>Ann3"]


@pytest.mark.parametrize(("to", "count"), [({"users": ["u10", "u11"]}, "2 users"), ({"tokens": tokens(2)}, "2 FCM")])
def test_someone_elses_list_is_a_count_that_an_edit_or_a_copy_keeps(product, editor, to, count):
    id = product.book(to, in_seconds=DAY)
    before = product.get(id)["to"]
    for path, button, typed in (
        (f"reservations/{id}/edit", "Save changes", {"title": "Edited"}),
        (f"book?copy={id}", "Book", {"title": "Copied", "when": "now"}),
    ):
        checked = editor.get(f"/console/{path}").press("Check", **typed)
        assert f"The same list: {count}" in checked.text and checked.one(id="head-count").text == "2"
        assert "u10" not in checked.reply.text and "APA91" not in checked.reply.text
        assert product.get(agreed(checked.press(button)).id)["to"] == before
    product.advance(DAY)
    assert sorted(it["title"] for it in shown(product)) == ["Copied", "Copied", "Edited", "Edited"]
