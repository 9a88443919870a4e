from datetime import datetime, timedelta
from itertools import islice, takewhile

import pytest

from pushahead.values.cron import clean_cron, cron_warnings, describe_cron, runs_after
from pushahead.values.errors import Invalid

at = datetime.fromisoformat
NEW_YORK = "America/New_York"


def runs(cron, after, count, zone=NEW_YORK):
    return [f"{run.instant:%m-%d %H:%M}" for run in islice(runs_after(cron, zone, at(after)), count)]


def test_extra_spaces_go_and_names_may_be_in_any_case():
    assert clean_cron("  0  9\t* jan-Mar mon-FRI\n") == "0 9 * jan-Mar mon-FRI"


@pytest.mark.parametrize(
    "cron",
    [
        "",
        "@reboot",
        "5-1 * * * *",
        "* * * *",
        "0 0 9 * * *",
        "60 * * * *",
        "*/0 * * * *",
        "? 9 * * *",
        "0 0 30 2 *",
        "0 0 */31 * 1#2",
    ],
)
def test_a_cron_that_is_malformed_or_never_runs_is_refused(cron):
    with pytest.raises(Invalid, match=r"^cron: "):
        clean_cron(cron)


def test_a_leap_day_is_rare_but_runs():
    run = next(runs_after(clean_cron("0 9 29 2 *"), "Asia/Tokyo", at("2027-01-01T00:00Z")))
    assert (run.instant, run.wall, run.zone) == (at("2028-02-29T00:00Z"), at("2028-02-29T09:00"), "Asia/Tokyo")


def test_runs_are_strictly_after_the_start():
    assert runs("0 9 * * *", "2027-03-01T09:00Z", 1, "UTC") == ["03-02 09:00"]
    assert runs("0 9 * * *", "2027-03-01T08:59:59.9Z", 1, "UTC") == ["03-01 09:00"]


def test_a_skipped_time_moves_forward_and_keeps_its_wall_clock():
    assert runs("30 2 * * *", "2027-03-13T00:00Z", 3) == ["03-13 07:30", "03-14 07:30", "03-15 06:30"]
    assert next(runs_after("30 2 * * *", NEW_YORK, at("2027-03-14T07:10Z"))).wall == at("2027-03-14T02:30")


def test_a_time_that_is_skipped_every_year_still_runs():
    assert runs("30 2 * 3 SUN#2", "2027-01-01T00:00Z", 2) == ["03-14 07:30", "03-12 07:30"]


def test_a_time_that_moves_onto_another_runs_once_and_in_order():
    assert runs("10,40 2,3 * * *", "2027-03-14T00:00Z", 3) == ["03-14 07:10", "03-14 07:40", "03-15 06:10"]


def test_a_repeated_time_runs_the_first_time_only():
    assert runs("30 1 * * *", "2027-11-07T00:00Z", 2) == ["11-07 05:30", "11-08 06:30"]
    assert runs("30 1 * * *", "2027-11-07T06:10Z", 1) == ["11-08 06:30"]


@pytest.mark.parametrize("cron", ["*/30 * * * *", "0,30 0-23 * * *"])
def test_a_job_for_every_hour_runs_through_a_repeated_one(cron):
    assert runs(cron, "2027-11-07T05:00Z", 4) == ["11-07 05:30", "11-07 06:00", "11-07 06:30", "11-07 07:00"]


@pytest.mark.parametrize("cron", ["30 1 * * *", "30 2 * * *"])
def test_a_daily_job_runs_once_on_every_day_of_the_year(cron):
    year = takewhile(lambda run: run.wall.year == 2027, runs_after(cron, NEW_YORK, at("2027-01-01T05:00Z")))
    assert [run.wall.timetuple().tm_yday for run in year] == list(range(1, 366))


@pytest.mark.parametrize(
    "cron", ["30 2 * * *", "45 1 * * *", "0 0 * * *", "*/20 * * * *", "15 */2 * * *", "5 1-3 * * *"]
)
@pytest.mark.parametrize(
    ("zone", "change"),
    [
        (NEW_YORK, "2027-03-14T07:00Z"),
        (NEW_YORK, "2027-11-07T06:00Z"),
        ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
        ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
        ("America/Havana", "2027-03-14T05:00Z"),
        ("Antarctica/Troll", "2027-10-31T01:00Z"),
        ("Pacific/Apia", "2011-12-30T10:00Z"),
    ],
)
def test_the_runs_do_not_depend_on_where_counting_starts(cron, zone, change):
    whole = list(islice(runs_after(cron, zone, at(change) - timedelta(days=2)), 180))
    assert [run.instant for run in whole] == sorted({run.instant for run in whole})
    for minutes in range(-150, 151, 15):
        start = at(change) + timedelta(minutes=minutes)
        assert list(islice(runs_after(cron, zone, start), 4)) == [run for run in whole if run.instant > start][:4]


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("0 9 * * SAT-SUN", "0 9 * * SAT,SUN"),
        ("0 9 * nov-feb friday-Monday", "0 9 * NOV,DEC,JAN,FEB FRI,SAT,SUN,MON"),
        ("0 22-2/2 * * 7-1", "0 22,0,2 * * SUN,MON"),
        ("0 9 * * 5-7", "0 9 * * 5-7"),
        ("0 9 * * FRIL", "0 9 * * 5L"),
        (" @Daily ", "0 0 * * *"),
        ("0 9 ? * MON", "0 9 * * MON"),
        ("0 30 9 * * ?", "30 9 * * *"),
        ("0 30 9 ? * MON#1 *", "30 9 * * MON#1"),
        ("0 30 9 * * 1-5", "30 9 * * 1-5"),
        ("cron(30 9 ? * MON-FRI *)", "30 9 * * MON-FRI"),
    ],
)
def test_a_dialect_is_stored_as_five_plain_fields(given, stored):
    assert clean_cron(given) == clean_cron(stored) == stored


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("0 0 9 * * *", 'write "0 9 . . ." if seconds'),
        ("0 0 9 ? * 2", "1 is Sunday"),
        ("30 0 9 * * ?", "seconds"),
        ("0 9 * * ? 2027", "until"),
        ("CRON_TZ=Asia/Tokyo 0 9 * * *", "time_zone"),
    ],
)
def test_a_dialect_that_is_unclear_or_beyond_us_is_refused_with_the_cause(cron, cause):
    with pytest.raises(Invalid, match=cause):
        clean_cron(cron)


@pytest.mark.parametrize(
    ("cron", "frequency"),
    [
        ("*/90 * * * *", "24 times a day, 1 hour apart"),
        ("*/45 * * * *", "48 times a day, 15 to 45 minutes apart"),
        ("0 */5 * * *", "5 times a day, 4 to 5 hours apart"),
        ("* 18 * * *", "60 times a day, 1 minute apart"),
        ("0 9 */14 * *", "once a day, on about 35 days a year, 1 to 14 days apart"),
        ("0 9 * * MON/2", "once a day, on 4 days a week"),
    ],
)
def test_a_misleading_cron_is_told_how_often_it_really_runs(cron, frequency):
    (warning,) = cron_warnings(cron)
    assert warning.message.startswith(f"It runs {frequency}. ")


@pytest.mark.parametrize(
    "cron",
    ["* * * * *", "*/15 9-17 * * 1-5", "0 */6 * * *", "0 9-17/3 * * *", "0 9 1 */3 *", "0 12 L * *", "0 9 29 2 *"],
)
def test_an_ordinary_cron_has_a_description_and_no_warning(cron):
    assert cron_warnings(cron) == []
    assert all(describe_cron(cron))


def test_a_description_has_words_and_a_frequency():
    assert describe_cron("0 9 * * MON-FRI") == ("At 09:00 on Monday through Friday", "once a day, on 5 days a week")
