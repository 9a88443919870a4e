from datetime import UTC, datetime, timedelta

import pytest

from pushahead.values.zones import offset_at, zone, zone_name, zone_warning


@pytest.mark.parametrize(
    ("written", "name", "minutes"),
    [
        ("+00:00", "+00:00", 0),
        ("-00:00", "+00:00", 0),
        ("GMT+09:00", "+09:00", 540),
        ("utc+9", "+09:00", 540),
        ("+0530", "+05:30", 330),
        ("GMT+530", "+05:30", 330),
        ("UTC\N{MINUS SIGN}03:30", "-03:30", -210),
        ("-10", "-10:00", -600),
        ("Z", "UTC", 0),
        ("Etc/GMT+9", "Etc/GMT+9", -540),
    ],
)
def test_an_offset_is_a_fixed_zone(written, name, minutes):
    assert zone_name(written) == name == zone_name(name)
    assert offset_at(datetime(2027, 7, 1, tzinfo=UTC), zone(written)) == timedelta(minutes=minutes)


@pytest.mark.parametrize("text", ["+25:00", "9", "+09:60", "GMT+", "Etc/Unknown"])
def test_what_is_no_offset_is_refused(text):
    with pytest.raises(ValueError, match="is not an IANA time zone"):
        zone_name(text)


def test_only_abbreviations_that_ignore_summer_time_draw_a_warning():
    names = ["EST", "MST", "CET", "EST5EDT", "UTC", "America/New_York", "+09:00", None]
    assert [name for name in names if zone_warning(name)] == ["EST", "MST"]
