"""Turns what a caller sent, whole or as a patch, into the input of a booking."""

from typing import TypeVar, cast

from pushahead.booking.inputs import BookingInput, ContentInput
from pushahead.messages.legacy import legacy_advice
from pushahead.messages.variants import respelt_patch
from pushahead.reservations.bookings import Booking, Delivery, Target, counted
from pushahead.sending.personalizing.checks import unfilled_tag
from pushahead.values.errors import FieldError, Invalid, Json
from pushahead.values.inputs import checked, fingerprint, merge_patch, without
from pushahead.values.json_values import empty_maps_like

Given = TypeVar("Given", bound=BookingInput)


def writable(body: Json, read_only: frozenset[str]) -> Json:
    """What a GET shows can be sent back. But a status that the caller wrote may be a wish not to send."""
    # A push that was shown as stopped had a reason, and a schedule had no runs ahead.
    sent_back = "revision" in body and body.get("status_reason", "") is not None and not body.get("next_runs")
    given, status = without(body, read_only), "" if sent_back else str(body.get("status")).strip().lower()
    if status in ("cancelled", "canceled", "draft"):
        raise Invalid("status", "can't be set. Send \"paused\": true for a draft, or POST to the push's /cancel")
    # A stale copy of a draft must not pause a push that someone has since resumed.
    is_copy = sent_back and not body.keys().isdisjoint({"status_reason", "next_runs"})
    asks_for_draft = "draft" in read_only and body.get("draft") and not is_copy
    return given | {"paused": True} if status == "paused" or asks_for_draft else given


def read_input(model: type[Given], body: Json, current: Booking | None) -> tuple[Given, Target | None]:
    """The input, and the current target if `to` is just as we show it, so that a list needn't be sent again."""
    to = body.get("to")
    # In Python True == 1, so the fingerprints are compared too.
    shown = (current.to.shown(), counted(current.to.shown())) if current else ()
    if current and any(to == it and fingerprint(to) == fingerprint(it) for it in shown):
        return checked(model, body | {"to": {"all": True}}), current.to
    try:
        return checked(model, body), None
    except Invalid as error:
        raise Invalid.of([_with_legacy_advice(problem) for problem in error.errors]) from None


def _with_legacy_advice(problem: FieldError) -> FieldError:
    """For a legacy FCM request that is sent as the whole booking."""
    if problem.code != "unknown_field":
        return problem
    if problem.field in ("notification", "data"):
        return problem._replace(message=f"{problem.message}; its place is message.{problem.field}")
    return problem._replace(message=legacy_advice(problem.field) or problem.message)


def patched(model: type[ContentInput], shown: Json, patch: Json) -> Json:
    """A JSON merge patch, spelt as the stored booking is. `to` is replaced whole."""
    if unknown := sorted(patch.keys() - model.model_fields.keys()):
        raise Invalid(unknown[0][:100], "is not a known field")
    patch = cast(Json, respelt_patch(empty_maps_like(without(shown, frozenset({"message"})), patch)))
    if isinstance(patch.get("variants"), dict):
        patch["variants"] = {name: respelt_patch(variant) for name, variant in patch["variants"].items()}
    merged: Json = merge_patch(shown, patch)
    return merged | {"to": patch["to"]} if "to" in patch else merged


def as_given(booking: Booking) -> Json:
    """What a patch applies to: the input that would book it again, less the defaults that depend on what is given."""
    given, delivery = booking.shown(), booking.delivery
    if not booking.cap_ttl_given and delivery.cap_ttl:
        del given["delivery"]["cap_ttl"]
    elif not booking.cap_ttl_given and delivery.expires_after_seconds == Delivery().expires_after_seconds:
        del given["delivery"]["cap_ttl"], given["delivery"]["expires_after_seconds"]
    return given | ({"template": False} if unfilled_tag(booking) else {})
