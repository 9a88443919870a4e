from contextlib import suppress
from datetime import datetime
from random import Random

import pytest

from pushahead.schedules.schedule import read_until
from pushahead.values.errors import Invalid
from pushahead.values.times import parse_instant, parse_send_at, rfc3339, rough_instant
from pushahead.values.written_times import UnclearDate

NOW = datetime.fromisoformat("2027-01-01T00:00Z")
TWO_UTC = [
    "Mon Mar 01 2027 11:00:00 GMT+0900 (Japan Standard Time)",  # JavaScript
    "Mon Mar 01 2027 11:00:00 GMT+0900 (日本標準時)",
    "Sun Feb 28 2027 20:00:00 GMT-0600 (CST)",
    "Mon, 01 Mar 2027 02:00:00 GMT",
    "March 1, 2027 at 11:00:00\N{NARROW NO-BREAK SPACE}AM GMT+9",
    "2/28/2027, 9:00:00 PM EST",
    "28.02.2027 23:00:00 -03",
    '"2027-03-01T02:00:00.000Z"',
    "2027-03-01 11:00:00 JST+0900",  # Python
    "Mon, 01 Mar 2027 11:00:00.000000000 JST +09:00",  # Ruby
    "Mon Mar 01 11:00:00 JST 2027",  # Java
    "Mon Mar 01 07:30:00 GMT+05:30 2027",
    "2027-03-01T11:00+09:00[Asia/Tokyo]",
    "2027-03-01T02:00Z[UTC]",
    "2027-03-01T11:00+09:00[GMT+09:00]",
    "Monday, 01-Mar-2027 03:00:00 CET",  # PHP
    "Mon, 01 Mar 27 11:00:00 +0900",
    "2027-03-01 11:00:00.000000 Asia/Tokyo",
    "2027-03-01 11:00:00 +0900 JST m=+0.000012345",  # Go
    "2027-03-01 02:00:00 +0000 UTC",
    "2027-02-28 23:00:00 -0300 -03",
    "2027-03-01 10:00:00 +0800 CST",
    "Mon Mar  1 02:00:00 UTC 2027",
    "01-MAR-27 11.00.00.000000 AM +09:00",  # SQL
    "2027-03-01 11:00:00.0000000 +09:00",
    "Sun, 28 Feb 2027 18:00:00 PST",  # RFC 2822
    "1 Mar 2027 02:00 -0000",
    "20270301T020000Z",
    "2027年3月1日 11:00 JST",
]


def read(raw, time_zone=None):
    when, warnings = parse_send_at(raw, time_zone, now=NOW)
    return rfc3339(when.instant), [warning.code for warning in warnings]


@pytest.mark.parametrize("raw", TWO_UTC)
def test_an_instant_is_read_however_it_is_printed(raw):
    assert read(raw) == ("2027-03-01T02:00:00Z", [])
    assert rfc3339(parse_instant(raw, "from")) == "2027-03-01T02:00:00Z"


@pytest.mark.parametrize(
    ("raw", "time_zone"),
    [
        ("Mon Mar  1 11:00:00 2027", "Asia/Tokyo"),
        ("Mon Mar 01 10:00:00 CST 2027", "Asia/Shanghai"),
        ("2027-02-28 8:00 PM CST", "America/Chicago"),
        ("2027-03-01 02:00:00 +0000 UTC", "Asia/Tokyo"),
    ],
)
def test_time_zone_settles_what_the_text_leaves_open(raw, time_zone):
    assert read(raw, time_zone) == ("2027-03-01T02:00:00Z", [])


@pytest.mark.parametrize(
    ("raw", "time_zone", "cause"),
    [
        ("01/02/2027 11:00 +09:00", None, "day or the month"),
        ("01/02/2027", "UTC", "day or the month"),
        ("Mon, 01 Mar 2027 11:00:00 CST", None, "CST is ambiguous"),
        ("2027-03-01 11:00 IST", None, "IST is ambiguous"),
        ("2027-03-01 11:00 XYZ", None, "XYZ is not"),
        ("13/02/27 11:00Z", None, "four digits"),
        ("March 1 11:00 UTC", None, "lacks a year"),
        ("Tue, 01 Mar 2027 11:00:00 GMT", None, "is a Monday"),
        ("March 1, 2027", "UTC", "no time of day"),
        ("Mon Mar  1 11:00:00 2027", None, "time_zone: is needed"),
        ("2027-03-01 11:00 Asia/Tokyo", "Europe/Paris", "correct the offset"),
        ("2027-03-01T11:00+08:00[Asia/Tokyo]", None, "correct the offset"),
        ("1803866400", None, "2027-03-01T02:00:00Z"),
        ("1803866400000", None, "2027-03-01T02:00:00Z"),
    ],
)
def test_an_error_names_its_cause(raw, time_zone, cause):
    with pytest.raises(Invalid, match=cause):
        read(raw, time_zone)


def test_a_winter_abbreviation_in_summer_is_warned_of():
    assert read("2027-07-01 11:00 EST") == ("2027-07-01T16:00:00Z", ["abbreviation_out_of_season"])


@pytest.mark.parametrize(
    ("raw", "instant"),
    [
        ("1/23/27 15:04", "2027-01-23T15:04:00Z"),
        ("23.01.27 15:04 JST", "2027-01-23T06:04:00Z"),
        ("2027-01-23 15:04 CST", "2027-01-23T15:04:00Z"),
    ],
)
def test_a_rough_reading_takes_a_short_year_or_an_unclear_abbreviation(raw, instant):
    assert rfc3339(rough_instant(raw)) == instant


@pytest.mark.parametrize("raw", ["2/3/27", "2/3/2027", "6.10.0", "March 2027"])
def test_a_rough_reading_never_guesses_the_day(raw):
    with pytest.raises(UnclearDate):
        rough_instant(raw)


def test_until_includes_a_bare_day_in_any_spelling():
    assert rfc3339(read_until("March 1, 2027", "Asia/Tokyo")) == "2027-03-01T14:59:59Z"
    assert rfc3339(read_until("20270301T020000Z", "Asia/Tokyo")) == "2027-03-01T02:00:00Z"


def test_no_jumble_of_times_raises_anything_but_invalid():
    random, pieces = Random(1), [*" ".join(TWO_UTC).split(), "0001", "9999-12-31", "23:59", "[", "+99", "9" * 30]
    for _ in range(500):
        with suppress(Invalid):
            assert parse_instant(" ".join(random.sample(pieces, random.randint(1, 5))), "from", "Asia/Tokyo").tzinfo
