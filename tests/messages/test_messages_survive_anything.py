import json
from datetime import UTC, datetime

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pushahead.messages.payloads import check_payload
from pushahead.messages.render import render
from pushahead.messages.schema import MESSAGE, Shape
from pushahead.messages.translations import clean_locales
from pushahead.messages.validation import camel_patch
from pushahead.values.errors import Invalid
from tests.support.messages import SALE, clean, nest

NOW = datetime(2027, 3, 1, tzinfo=UTC)
quick = settings(derandomize=True, deadline=None, database=None, max_examples=100, suppress_health_check=[*HealthCheck])


def leaf_paths(shape, prefix=""):
    for name, kind in shape.fields.items():
        yield prefix + name
        if isinstance(kind, Shape):
            yield from leaf_paths(kind, f"{prefix}{name}.")


PATHS = [
    *leaf_paths(MESSAGE),
    *(f"apns.payload.{key}" for key in ("aps", "aps.alert", "aps.badge", "fcm_options")),
    *("apns.headers.apns-expiration", "webpush.headers.ttl", "webpush.notification.tag", "data.aps", "new"),
]
AWKWARD = [None, True, 0, -1, 1e308, float("nan"), 10**400, "", "5", "5s", "\udc00", [], [None], {}, {"\udc00": {}}]
any_json = st.recursive(
    st.sampled_from(AWKWARD) | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["ja", "title", "aps", "", "data"]), inner)
    ),
    max_leaves=5,
)


def assert_refused_or_sendable(raw, strict):
    try:
        message = clean(raw, strict)
    except Invalid as error:
        str(error).encode()
        return
    assert clean(message, strict) == message
    for provider in ("fcm", "apns"):
        wire = render(message, provider=provider, text=None, tag="a" * 32, now=NOW, ttl_ends=NOW)
        json.dumps(wire, allow_nan=False, ensure_ascii=False).encode()
    assert check_payload(message, locales=None, kind="token", cap_ttl=True) > 0


def test_every_field_survives_every_awkward_value():
    for path in PATHS:
        for value in AWKWARD:
            assert_refused_or_sendable(SALE | nest(path, value), strict=False)


@quick
@given(st.sampled_from(PATHS), any_json, st.booleans())
def test_any_json_is_either_refused_or_sendable(path, value, strict):
    assert_refused_or_sendable(SALE | nest(path, value), strict)
    camel_patch(nest(path, value))
    try:
        locales = clean_locales(value, SALE)
    except Invalid:
        return
    assert clean_locales(locales, SALE) == locales
