"""Errors and warnings keep their facts, and the console words them from those."""

import ast
import string
from pathlib import Path
from typing import get_args

from pydantic_core.core_schema import ErrorType

import pushahead
from pushahead.reservations.reservation import Reservation
from pushahead.web.console.wording.errors import WORDS
from tests.formats.documents import edit_body
from tests.support.product import DAY, MINUTE, tokens
from tests.web.api.test_reference_pages import missing_from, texts_given_to

# These are only ever part of a longer text, or of one that the API gives no reason for.
NEVER_IN_A_REPLY = {
    *("name_column", "name_address_column", "name_encoding", "choose_kind", "choose_other_columns", "send_in_parts"),
    *("breaker_opened", "provider_code", "none_accepted", "trial_over"),
    *("last_finished", "unpause", "review_restore", "mend_and_resume"),
}
IMAGE = {"notification": {"image": "http://example.com/a.png"}}


def explanations():
    """The reason and the parameters' names, for each call of `explain`."""
    for path in Path(pushahead.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call) and getattr(call.func, "id", None) == "explain":
                yield call.args[0].value, {keyword.arg for keyword in call.keywords}


def test_the_consoles_words_fit_the_reasons_and_the_reasons_are_documented():
    given = list(explanations())
    for reason, params in given:
        wanted = {name for _, name, _, _ in string.Formatter().parse(WORDS.get(reason, "")) if name}
        assert wanted <= params, reason
    reasons = {reason for reason, _ in given}
    warning_codes = {code for _, code in texts_given_to("ApiWarning")}
    assert WORDS.keys() - reasons - warning_codes - set(get_args(ErrorType)) == set()
    assert missing_from("errors.md", reasons - NEVER_IN_A_REPLY) == []


def test_a_problem_and_a_field_error_have_their_reason_and_parameters(product):
    (error,) = product.call("POST", "/v1/reservations", product.body(delivery={"max_retries": 99})).json()["errors"]
    assert (error["code"], error["reason"], error["params"]) == ("invalid", "less_than_equal", {"le": 20})

    id = product.book(in_seconds=DAY)
    product.verb(id, "cancel")
    problem = product.call("PATCH", f"/v1/reservations/{id}", {"name": "Mended"}).json()
    assert (problem["code"], problem["reason"]) == ("cancelled", "was_cancelled")


def test_a_stored_warning_is_worded_from_its_parameters(product, editor):
    id = product.book(in_seconds=DAY, variants={"a": {}, "b": {"message": IMAGE}})
    (warning,) = product.get(id)["warnings"]
    assert warning["message"].startswith("In variants.b: message.notification.image is not an https:// URL")
    assert warning["params"]["warning"]["params"]["field"] == "message.notification.image"
    assert "In variant b: the image is not an https:// URL" in editor.get(f"/console/reservations/{id}").text


def test_a_warning_that_was_stored_without_parameters_still_shows(product, editor):
    id = product.book(in_seconds=DAY)
    old = [
        {"code": "template_not_set", "message": "Its title looks like a template."},
        {"code": "already_expired", "message": "It has expired already. Move send_at."},
    ]
    edit_body(product, Reservation, id, lambda body: body.update(warnings=old))
    assert product.get(id)["warnings"] == old
    page = editor.get(f"/console/reservations/{id}").text
    assert "Its title looks like a template." in page and "Choose a later time." in page


def test_a_stored_pause_is_worded_from_its_facts(product, editor):
    product.settings(ramp_seconds=0, max_in_flight=10)
    id = product.book(tokens(100, "badpayload"))
    product.advance(MINUTE)
    assert product.get(id)["status_reason"].startswith("The breaker stopped it: most recent answers refuse the message")
    shown = editor.get(f"/console/reservations/{id}").one(id="reason").text
    assert shown.startswith("It paused itself, since most recent answers refused the message (INVALID_ARGUMENT")


def test_braces_in_a_users_text_stay_text(product, editor):
    typed = {"title": "Hi", "addresses": "ok-1", "when": "now", "category": "{category.__class__}"}
    product.settings(categories={"news": {}})
    page = editor.get("/console/book").press("Book", **typed)
    assert page.error("category") == "There is no category “{category.__class__}”. Add it under Settings first"
