"""Checks a booking against what is stored, and prepares the writes that go with it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar, cast

from pushahead.audiences.kinds import audience_of
from pushahead.audiences.uploads import Audience
from pushahead.booking.admission import admit, read_target
from pushahead.booking.inputs import BookingInput
from pushahead.booking.kept_texts import kept_texts
from pushahead.booking.value_warnings import tidied, value_warnings
from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.records import Record
from pushahead.cloud.writes import Write, saving
from pushahead.messages.legacy import legacy_advice
from pushahead.messages.topics import MAX_CONDITION_TOPICS, without_opted_out
from pushahead.messages.variants import respelt_patch
from pushahead.people.caps.pages import hash_of
from pushahead.people.consent.categories import category_for, check_category_optional
from pushahead.people.consent.topics import anyone_opted_out
from pushahead.reservations.bookings import Booking, Delivery, Target
from pushahead.reservations.chunk_storage import orphaning, stage
from pushahead.reservations.chunks import Recipient, in_chunks
from pushahead.reservations.reservation import NOBODY_MATCHES
from pushahead.sending.personalizing.checks import unfilled_tag, upload_warnings
from pushahead.values.addresses import TOPIC_KINDS
from pushahead.values.errors import ApiWarning, FieldError, Invalid, Json
from pushahead.values.inputs import checked, fingerprint, merge_patch, without
from pushahead.values.json_values import empty_maps_like

Given = TypeVar("Given", bound=BookingInput)


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A booking that has passed every check, of which nothing is stored yet."""

    booking: Booking
    warnings: list[ApiWarning]
    recipients: list[Recipient]  # A new list to store, if it has one.
    relies_on: Record | None = None  # An audience or reservation that must still be there when it is saved.
    replaces: Target | None = None

    def audience_warnings(self, cloud: Cloud) -> list[ApiWarning]:
        """Not among `cautions`, since a preview counts heads and so knows better."""
        with suppress(Unavailable):  # A warning is not worth a failed booking.
            if audience_of(self.booking.to, cloud, time_zone=self.booking.time_zone).surely_empty():
                return [NOBODY_MATCHES]
        return []

    def staged(self, cloud: Cloud) -> tuple[Booking, list[Write]]:
        """The booking, and the writes that must land with it."""
        booking, writes = self.booking, list[Write]()
        if self.recipients:
            stored, writes = stage(in_chunks(self.recipients), booking.to.kind or "token", cloud)
            booking = booking.but(to=booking.to.but(stored=stored))
        if self.relies_on:
            # Write to it with a new nonce. That changes its version, so a delete that is under way fails.
            writes.append(saving(self.relies_on.but(nonces=(*self.relies_on.nonces[-3:], cloud.new_id()))))
        if self.replaces and self.replaces.stored:
            writes.append(orphaning(self.replaces.stored.id, cloud))
        return booking, writes


def writable(body: Json, read_only: frozenset[str]) -> Json:
    """What a GET shows can be sent back. But a status that the caller wrote may be a wish not to send."""
    # A push that was shown as stopped had a reason, and a schedule had no runs ahead.
    sent_back = "revision" in body and body.get("status_reason", "") is not None and not body.get("next_runs")
    given, status = without(body, read_only), "" if sent_back else str(body.get("status")).strip().lower()
    if status in ("cancelled", "canceled", "draft"):
        raise Invalid("status", "can't be set. Send \"paused\": true for a draft, or POST to the push's /cancel")
    is_draft = not sent_back and "draft" in read_only and body.get("draft")
    return given | {"paused": True} if status == "paused" or is_draft else given


def read_input(model: type[Given], body: Json, current: Booking | None) -> tuple[Given, Target | None]:
    """The input, and the current target if `to` is just as we show it, so that a list needn't be sent again."""
    to = body.get("to")
    # In Python True == 1, so the fingerprints are compared too.
    if current and to == current.to.shown() and fingerprint(to) == fingerprint(current.to.shown()):
        return checked(model, body | {"to": {"all": True}}), current.to
    try:
        return checked(model, body), None
    except Invalid as error:
        raise Invalid.of([_with_legacy_advice(fault) for fault in error.errors]) from None


def _with_legacy_advice(fault: FieldError) -> FieldError:
    """For a legacy FCM request that is sent as the whole booking."""
    if fault.code != "unknown_field":
        return fault
    if fault.field in ("notification", "data"):
        return fault._replace(message=f"{fault.message}; its place is message.{fault.field}")
    return fault._replace(message=legacy_advice(fault.field) or fault.message)


def draft(
    given: BookingInput,
    time_zone: str | None,
    cloud: Cloud,
    *,
    kept: Target | None = None,
    current: Booking | None = None,
    is_test: bool = False,
) -> Draft:
    to, about_list = tidied(given.to)
    target, recipients = (kept, []) if kept else read_target(to)
    # Check an unchanged target too: what a cancelled reservation relied on may have been deleted.
    target, relies_on = audience_of(target, cloud).resolve()
    if category := category_for(given.category, cloud, relies_on=relies_on, current=current):
        given = given.model_copy(update={"category": category})
        if target.inline:  # In this order each shard touches only a few of a cap's pages.
            recipients.sort(key=lambda recipient: hash_of(recipient.address))
    elif not (is_test or target.kind in TOPIC_KINDS):
        check_category_optional(cloud)
    booking, warnings = admit(given, target, time_zone, has_apns=bool(cloud.config.apns_topic))
    warnings = [*warnings, *about_list, *value_warnings(booking), *(kept_texts(current, booking) if current else ())]
    if isinstance(relies_on, Audience):
        warnings += upload_warnings(booking, relies_on.keep)
    warnings += _room_for_opt_outs(target, recipients, cloud)
    replaces = current.to if current and not kept else None
    return Draft(booking=booking, warnings=warnings, recipients=recipients, relies_on=relies_on, replaces=replaces)


def _room_for_opt_outs(target: Target, recipients: list[Recipient], cloud: Cloud) -> list[ApiWarning]:
    if target.source != "condition" or not recipients or without_opted_out("condition", recipients[0].address):
        return []
    why = f"FCM allows {MAX_CONDITION_TOPICS} topics in a condition, and leaving out those who have opted out takes one"
    if anyone_opted_out(cloud):
        raise Invalid("to.condition", f"must name fewer topics: {why}")
    return [
        ApiWarning(code="too_many_topics", message=f"If anyone opts out before it is due, it can't be sent. {why}.")
    ]


def patched(model: type[BookingInput], shown: Json, patch: Json) -> Json:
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
