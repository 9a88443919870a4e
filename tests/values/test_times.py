from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pushahead.values.errors import Invalid
from pushahead.values.times import parse_instant, parse_send_at, rfc3339, within_window
from pushahead.values.zones import at_wall, zone, zone_name
from tests.support.problems import field_errors_of
from tests.support.zones import ZONES

at = datetime.fromisoformat
NOW = at("2027-01-01T00:00Z")
NEW_YORK = "America/New_York"


def read(raw, time_zone=None, now=NOW):
    when, warnings = parse_send_at(raw, time_zone, now=now)
    assert when.instant.tzinfo is UTC
    return rfc3339(when.instant), when.wall.isoformat(), when.zone, [warning.code for warning in warnings]


def refused_field(raw, time_zone=None):
    return field_errors_of(read, raw, time_zone)[0].field


def test_the_window_is_29_days_to_the_second():
    assert within_window(at("2027-01-30T00:00:00Z"), now=NOW)
    assert not within_window(at("2027-01-30T00:00:01Z"), now=NOW)


def test_times_are_written_in_utc_with_a_fraction_only_if_there_is_one():
    assert rfc3339(at("2027-03-01T11:00+09:00")) == "2027-03-01T02:00:00Z"
    assert rfc3339(at("2027-03-01T02:00:00.25Z")) == "2027-03-01T02:00:00.250000Z"


@pytest.mark.parametrize(
    "raw",
    [
        "2027-03-01T09:00:00+09:00",
        " 2027-03-01t09:00+0900\n",
        "2027/3/1 9:00 +09",
        "2027-03-01 09:00:00.000000000+9:00",
        "２０２７／０３／０１　０９：００＋０９：００",  # noqa: RUF001 - full-width on purpose
    ],
)
def test_every_spelling_of_a_time_is_the_same_time(raw):
    assert read(raw) == ("2027-03-01T00:00:00Z", "2027-03-01T09:00:00", "+09:00", [])


@pytest.mark.parametrize("raw", ["2027-03-01 11:00", "2027-03-01T11:00+09:00", "2027-03-01T02:00z"])
def test_with_a_zone_the_wall_clock_is_that_zones(raw):
    assert read(raw, "asia/tokyo") == ("2027-03-01T02:00:00Z", "2027-03-01T11:00:00", "Asia/Tokyo", [])


def test_now_is_now():
    assert read(" NoW ") == ("2027-01-01T00:00:00Z", "2027-01-01T00:00:00", "UTC", [])
    assert read("now", "Asia/Tokyo") == ("2027-01-01T00:00:00Z", "2027-01-01T09:00:00", "Asia/Tokyo", [])


def test_a_fraction_is_kept_to_the_microsecond():
    assert read("2027-03-01T00:00:00.123456789-03:30")[0] == "2027-03-01T03:30:00.123456Z"


@pytest.mark.parametrize(
    "raw",
    [
        None,
        1_800_000_000,
        True,
        ["now"],
        "",
        "1800000000",
        "tomorrow",
        "2027-03-01",
        "03/01/2027 11:00",
        "2027-03-01 13:00 PM",
        "2027-03-01 11:00 CST",
        "2027-02-29T11:00Z",
        "2027-03-01T24:00Z",
        "2027-03-01T11:00+19:00",
        "2027-03-01T11:00+09:60",
        "٢٠٢٧-03-01T11:00Z",
        "0001-01-01T00:00",
        "9999-12-31T23:59Z",
        "2027-03-01T11:00+08:00",
        "2027-03-01T11:00+00:00",
    ],
)
def test_a_time_that_is_unclear_impossible_or_at_odds_with_its_zone_is_refused(raw):
    assert refused_field(raw, "Asia/Tokyo") == "send_at"


@pytest.mark.parametrize("name", [None, "", "JST", "+25:00", "localtime", "Asia", "../UTC", "Factory", "\udc00"])
def test_a_time_without_an_offset_needs_a_real_zone(name):
    assert refused_field("2027-03-01 11:00", name) == "time_zone"


def test_five_minutes_past_and_ten_years_ahead_are_the_limits():
    assert read("2026-12-31T23:55:00Z")
    assert read("2037-01-01T00:00:00Z")
    assert read("2038-02-28T00:00:00Z", now=at("2028-02-29T00:00Z"))
    assert refused_field("2026-12-31T23:54:59Z") == refused_field("2037-01-01T00:00:01Z") == "send_at"


@pytest.mark.parametrize("raw", ["2027-03-14 02:30", "2027-03-14 02:30-05:00"])
def test_a_skipped_time_moves_forward_by_the_gap(raw):
    assert read(raw, NEW_YORK) == ("2027-03-14T07:30:00Z", "2027-03-14T02:30:00", NEW_YORK, ["time_skipped"])


def test_a_repeated_time_is_the_first_unless_an_offset_picks():
    wall = "2027-11-07T01:30:00"
    assert read(wall, NEW_YORK) == ("2027-11-07T05:30:00Z", wall, NEW_YORK, ["time_repeated"])
    assert read(f"{wall}-04:00", NEW_YORK) == ("2027-11-07T05:30:00Z", wall, NEW_YORK, [])
    assert read(f"{wall}-05:00", NEW_YORK) == ("2027-11-07T06:30:00Z", wall, NEW_YORK, [])


@pytest.mark.parametrize(
    ("raw", "time_zone", "instant"),
    [
        ("1999-03-01", None, "1999-03-01T00:00:00Z"),
        ("2027/3/1", "Asia/Tokyo", "2027-02-28T15:00:00Z"),
        ("2027-03-01T11:00:00 09:00", None, "2027-03-01T02:00:00Z"),
        ("2027-03-01 11:00 0900", None, "2027-03-01T02:00:00Z"),
        ("2027-03-01 09:00", "UTC", "2027-03-01T09:00:00Z"),
        ("0001-01-01", None, "0001-01-01T00:00:00Z"),
        ("9999-12-31T23:59:59Z", None, "9999-12-31T23:59:59Z"),
    ],
)
def test_a_filter_takes_any_date_or_time(raw, time_zone, instant):
    assert rfc3339(parse_instant(raw, "until", time_zone)) == instant


@pytest.mark.parametrize("raw", ["soon", 5, "2027-03-01 09:00", "9999-12-31T23:59-05:00"])
def test_a_bad_filter_is_refused_by_its_own_name(raw):
    with pytest.raises(Invalid, match=r"^until: "):
        parse_instant(raw, "until")


def test_an_alias_keeps_its_name():
    assert zone_name(" asia/CALCUTTA ") == "Asia/Calcutta"


def test_in_every_zone_a_wall_clock_time_leads_back_to_its_instant():
    for name in ZONES:
        assert zone_name(name.upper()) == name
        for instant in (at("2027-01-15T12:00Z"), at("2027-07-15T12:00Z")):
            local = instant.astimezone(zone(name))
            assert at_wall(local.replace(tzinfo=None), zone(name)) == instant
            assert read(local.isoformat(), name)[0] == rfc3339(instant)


def test_a_half_hour_gap_moves_a_time_by_half_an_hour():
    moved = at_wall(at("2027-10-03T02:15"), zone("Australia/Lord_Howe"))
    assert (moved + timedelta(hours=11)).time().isoformat() == "02:45:00"


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.text(max_size=30)
    | st.builds(
        "{}{}".format,
        st.datetimes() | st.sampled_from([datetime.min, datetime.max]),  # noqa: DTZ901 - wall-clock times
        st.sampled_from(["", "Z", "+14:00", "-12", " 09:00", "+99"]),
    ),
    st.none() | st.sampled_from(ZONES),
)
def test_no_text_raises_anything_but_invalid(raw, time_zone):
    with suppress(Invalid):
        parse_send_at(raw, time_zone, now=NOW)
    with suppress(Invalid):
        parse_instant(raw, "from", time_zone)
