"""Checks a booking's variants. Each must be a message that could be booked by itself."""

import re
from contextlib import AbstractContextManager, nullcontext, suppress

from pushahead.messages.parts import part
from pushahead.messages.translations import clean_locales
from pushahead.messages.validation import camel_patch, clean_message
from pushahead.values.errors import ApiWarning, Invalid, Json, errors_under
from pushahead.values.explanations import explain
from pushahead.values.inputs import merge_patch
from pushahead.values.json_values import as_object, check_json, child
from pushahead.values.locales import normalize_locale

FEWEST_VARIANTS, MOST_VARIANTS = 2, 5
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}"
# They are stored in the reservation's document, which Firestore caps at 1 MiB.
MAX_VARIANTS_BYTES = 256 * 1024


def within_variant(name: str | None) -> AbstractContextManager[None]:
    """Makes an error about `message` or `locales` name the variant, if there is one."""
    return nullcontext() if name is None else errors_under(f"variants.{name}")


def clean_variants(
    raw: object, message: Json, locales: Json | None, *, strict: bool, template: bool
) -> tuple[Json, list[ApiWarning]]:
    """The patches as we store them, and the warnings that are theirs alone. `message` must be cleaned already."""
    given = {name: patch for name, patch in as_object(raw, "variants").items() if patch is not None}
    if not FEWEST_VARIANTS <= len(given) <= MOST_VARIANTS:
        text = "needs {min} to {max} entries, and has {count:,}"
        raise Invalid(
            "variants", explain("variant_count", text, min=FEWEST_VARIANTS, max=MOST_VARIANTS, count=len(given))
        )
    check_json(given, "variants", max_bytes=MAX_VARIANTS_BYTES)
    base = {"message": message, "locales": locales or {}}
    known = clean_message(message, strict=strict, template=template)[1]
    patches, warnings = Json(), list[ApiWarning]()
    for name in sorted(given):
        patch = _read_patch(name, given[name])
        merged = merge_patch(base, patch)
        with within_variant(name):
            own, found = clean_message(merged.get("message", {}), strict=strict, template=template)
            cleaned = {"message": own, "locales": clean_locales(merged.get("locales"), own)}
        patches[name] = _patch_between(base, cleaned, patch)
        found = [warning for warning in found if warning not in known] + _untranslated(base, cleaned)
        warnings += [about_variant(name, warning) for warning in found]
    return patches, warnings


def about_variant(name: str, warning: ApiWarning) -> ApiWarning:
    return warning.but(
        message=explain("in_variant", "In variants.{variant}: {warning}", variant=name, warning=warning.message)
    )


def respelt_patch(patch: object) -> object:
    """A patch over `message` and `locales`, with its fields and locales spelt as the stored ones are."""
    if not isinstance(patch, dict):
        return patch
    respelt = dict(patch)
    if "message" in patch:
        respelt["message"] = camel_patch(patch["message"])
    if isinstance(locales := patch.get("locales"), dict):
        with suppress(ValueError):  # Cleaning names a bad locale, and one that is given twice.
            normalised = {normalize_locale(locale): text for locale, text in locales.items()}
            if len(normalised) == len(locales):
                respelt["locales"] = normalised
    return respelt


def _read_patch(name: str, raw: object) -> Json:
    field = child("variants", name)
    if not re.fullmatch(NAME_PATTERN, name):
        raise Invalid(field, "must be named with 1 to 32 of A-Z a-z 0-9 _ - and start with a letter or digit")
    if unknown := sorted(as_object(raw, field).keys() - {"message", "locales"}):
        raise Invalid(child(field, unknown[0]), "can't vary; a variant holds only message and locales", "unknown_field")
    return as_object(respelt_patch(raw), field)


def _patch_between(base: Json, wanted: Json, given: Json) -> Json:
    """The merge patch from `base` to `wanted`. It keeps what `given` states, which edits of the base then spare."""
    patch: Json = dict.fromkeys(key for key in base if key not in wanted)
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            if inner := _patch_between(base[key], value, part(given, key)):
                patch[key] = inner
        elif key in given or key not in base or value != base[key]:
            patch[key] = value
    return patch


def _untranslated(base: Json, variant: Json) -> list[ApiWarning]:
    before = part(base, "message", "notification")
    after = part(variant, "message", "notification")
    changed = [key for key in ("title", "body") if before.get(key) != after.get(key)]
    for locale, own in variant["locales"].items():
        for key in changed:
            if key in own and own[key] == part(base, "locales", locale).get(key):
                words = "the {part} changes, but locales.{locale}.{part} doesn't, so those readers see no difference."
                text = explain("variant_not_translated", words, part=key, locale=locale)
                return [ApiWarning(code="variant_not_translated", message=text)]
    return []
