"""Changes the text of a push that is being sent. Workers see it at their next look."""

from contextlib import suppress

from pushahead.approval.asking import announcing, reviewed
from pushahead.audiences.uploads import Audience
from pushahead.booking.admission import admit, past_expirations
from pushahead.booking.bodies import as_given, patched, read_input
from pushahead.booking.inputs import Amendment, BookingInput
from pushahead.booking.warnings import TEXT_KEPT, TRIGGERS_SEND, kept_texts, value_warnings
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.logs import Event, log
from pushahead.cloud.writes import Write
from pushahead.project.callers import Caller
from pushahead.project.idempotency import call_id, check_revision, left_as_it_is
from pushahead.reservations.bookings import Booking
from pushahead.reservations.history import recording
from pushahead.reservations.reservation import Reservation
from pushahead.sending.personalizing.checks import check_amendment, upload_warnings
from pushahead.values.errors import ApiWarning, Invalid, Json, WrongState
from pushahead.values.inputs import without


def amend(
    id: str, changes: Json, cloud: Cloud, *, if_match: frozenset[str] | None, by: Caller, key: str | None = None
) -> Reservation:
    if others := sorted(changes.keys() - Amendment.model_fields.keys()):
        raise Invalid(others[0][:100], "can't be amended; only message, locales and variants can", "unknown_field")
    call = call_id(key, by, "amend", changes)

    def save(current: Reservation) -> Reservation:
        if call in current.calls:
            return current
        _require_amendable(current)
        check_revision(current.revision, if_match)
        booking, warnings = checked_amendment(current, changes, cloud)
        if booking == current.booking:
            return left_as_it_is(current, call, cloud)
        return store_amendment(current.remembering(call), booking, warnings, cloud, by=by)

    return try_to_enqueue([cloud.store.update(Reservation, id, save)], cloud)[0]


def _require_amendable(current: Reservation) -> None:
    if not current.is_open:
        raise WrongState("finished", f"The reservation is {current.status}, so it can't be amended.")
    if current.booking.entries:
        raise WrongState("already_started", "A Gaurun batch holds many messages, so it can't be amended.")
    if current.trigger:
        raise WrongState("already_started", TRIGGERS_SEND)


def store_amendment(
    current: Reservation, booking: Booking, warnings: list[ApiWarning], cloud: Cloud, *also: Write, by: Caller
) -> Reservation:
    """Raises Conflict."""
    outdated: list[ApiWarning] = []
    with suppress(Invalid):  # The old text may be what a newer check refuses.
        outdated = _checked(current, _as_input(current.booking), cloud)[1]
    kept = [it for it in current.warnings if it not in (*outdated, *warnings) and it.code != TEXT_KEPT]
    amended = current.revised(by).but(
        booking=booking,
        warnings=(*kept, *warnings),
        amended_revision=current.revision + 1 if current.started_at else 0,
    )
    amended = reviewed(amended, cloud)
    if current.is_halted and not amended.is_halted:
        amended = amended.released(cloud.clock.now())
    entry = recording("amended", current, amended, cloud, by=by)
    with announcing(current, amended, cloud, by=by) as announcement:
        saved = cloud.store.save(amended, entry, *announcement, *also)
    log(Event.AMENDED, reservation=saved.id, revision=saved.revision, by=by.name)
    return saved


def checked_amendment(current: Reservation, changes: Json, cloud: Cloud) -> tuple[Booking, list[ApiWarning]]:
    """Checks the new text, and stores nothing."""
    _keep_template(current.booking, changes.get("template", current.booking.template))
    _keep_variants(current.booking, changes)
    return _checked_change(current, patched(BookingInput, _as_input(current.booking), changes), cloud)


def checked_replacement(current: Reservation, new: Booking, cloud: Cloud) -> tuple[Booking, list[ApiWarning]]:
    """As `checked_amendment`, for the whole text of another booking. The push keeps the locales and variants it has."""
    old = current.booking
    _keep_template(old, new.template)
    texts = {
        "message": new.message,
        "locales": _under_same_names(old.locales, new.locales),
        "variants": _under_same_names(old.variants, new.variants),
        "strict": old.strict and new.strict,
        "template": old.template,
    }
    return _checked_change(current, _as_input(old) | texts, cloud)


def _under_same_names(old: Json | None, new: Json | None) -> Json | None:
    return old and {name: (new or {}).get(name, text) for name, text in old.items()}


def _as_input(booking: Booking) -> Json:
    return without(as_given(booking), frozenset({"time_zone"}))


def _checked_change(current: Reservation, body: Json, cloud: Cloud) -> tuple[Booking, list[ApiWarning]]:
    booking, warnings = _checked(current, body, cloud)
    _keep_locales(current.booking, booking)
    if current.started_at:
        check_amendment(current.booking, booking)
    return booking, warnings + kept_texts(current.booking, booking)


def _checked(current: Reservation, body: Json, cloud: Cloud) -> tuple[Booking, list[ApiWarning]]:
    """The audience is settled by now, so only the text is taken from the checked booking."""
    old = current.booking
    given, _ = read_input(BookingInput, body, old)
    new, warnings = admit(given, old.to, old.time_zone, has_apns=bool(cloud.config.apns_topic))
    booking = old.but(message=new.message, locales=new.locales, variants=new.variants)
    warnings += value_warnings(booking) + past_expirations(booking, max(current.time.instant, current.starts_at))
    if old.template and old.to.source == "audience" and (upload := cloud.store.get(Audience, str(old.to.value))):
        warnings += upload_warnings(booking, upload.keep)
    return booking, warnings


def _keep_template(booking: Booking, template: object) -> None:
    if template is not booking.template:
        raise Invalid("template", "can't be turned on or off by an amendment")


def _keep_variants(booking: Booking, changes: Json) -> None:
    """Who gets which follows from the set of names."""
    names, patch = set(booking.variants or ()), changes.get("variants", {})
    if patch is None and names:
        raise Invalid("variants", "can't be removed by an amendment")
    for name, variant in patch.items() if isinstance(patch, dict) else ():
        if (variant is None) == (name in names):
            raise Invalid(f"variants.{name[:100]}", "can't be added or removed by an amendment")


def _keep_locales(before: Booking, after: Booking) -> None:
    """Each recipient's locale was chosen at planning."""
    for variant in (None, *(before.variants or ())):
        if odd := sorted(set(before.wording(variant).locales or ()) ^ set(after.wording(variant).locales or ())):
            place = f"variants.{variant}." if variant else ""
            raise Invalid(f"{place}locales.{odd[0]}", "can't be added or removed by an amendment")
