import pytest

from pushahead.values.addresses import address_warning, canonical_address
from pushahead.values.placeholders import is_placeholder, is_placeholder_address
from pushahead.values.warnings import ValueWarning, ValueWarnings

HEX = "0a1b2c3d" * 8
SPACED = " ".join(["0a1b2c3d"] * 8)
FCM = "dQw4w9WgXcQ:APA91b" + "Fx_-9" * 27


@pytest.mark.parametrize(
    "printed",
    [
        *(HEX, HEX.upper(), f"<{HEX}>", " ".join(HEX[at : at + 8] for at in range(0, len(HEX), 8))),
        f" {HEX.title()}\n",
        f"Optional(<{SPACED}>)",
        f'Optional("{HEX}")',
        f"0x{HEX}",
        f"{{length = 32, bytes = 0x{HEX}}}",
        "-".join(["0A-1B-2C-3D"] * 8),
    ],
)
def test_an_apns_token_has_one_spelling(printed):
    assert canonical_address("apns_token", printed) == HEX


@pytest.mark.parametrize(("kind", "text"), [("token", HEX.upper()), ("apns_token", "AB"), ("apns_token", "A" * 65)])
def test_any_other_address_stays_as_it_is(kind, text):
    assert canonical_address(kind, text) == text


@pytest.mark.parametrize("text", ["undefined", "null", " NULL ", "(null)", "<null>", "None", "nil", "[object Object]"])
def test_a_placeholder_is_neither_an_id_nor_an_address(text):
    assert is_placeholder(text)
    assert address_warning("token", text).code == "placeholder"


@pytest.mark.parametrize("text", ["Nan", "Na", "0", "guest", "null-1", "nullable"])
def test_what_could_be_someones_id_is_kept(text):
    assert not is_placeholder(text)


@pytest.mark.parametrize(
    "text", ["{length = 32, bytes = 0x0a1b2c3d 0a1b2c3d ... 0a1b2c3d }", "32 bytes", "com.google.tasks.zzw@1f2e3d"]
)
def test_an_object_printed_in_place_of_its_token_is_a_placeholder(text):
    assert is_placeholder_address(canonical_address("apns_token", text))


@pytest.mark.parametrize(
    ("kind", "address", "cause"),
    [
        ("token", "ExponentPushToken[xxxxxxxxxxxxxxxxxxxxxx]", "Expo"),
        ("token", HEX, "apns_token"),
        ("fid", f"<{SPACED}>", "apns_token"),
        ("apns_token", FCM, "FCM token"),
        ("token", "https://push.example.com/send/abc", "Web Push"),
        ("token", "3f2504e0-4f89-41d3-9a0c-0305e82c3301", "UUID"),
        ("token", "ann@example.com", "email"),
    ],
)
def test_the_wrong_kind_of_token_is_named_but_not_quoted(kind, address, cause):
    warning = address_warning(kind, address)
    assert (warning.code, cause in warning.message, address in warning.message) == ("wrong_token_kind", True, False)


@pytest.mark.parametrize(("kind", "address"), [("token", FCM), ("apns_token", HEX), ("fid", "c" * 22)])
def test_an_ordinary_address_draws_no_warning(kind, address):
    assert address_warning(kind, address) is None


def test_warnings_are_summed_by_kind():
    warnings = ValueWarnings()
    for index in range(1_500):
        warnings.add(ValueWarning("placeholder", "token", "is junk."), f"devices.{index}.token")
    assert [it.message for it in warnings.warnings()] == [
        "devices.0.token: is junk. The request has 1,499 more like it."
    ]
