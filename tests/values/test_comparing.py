"""The one rule, as segments and templates each apply it."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pushahead.audiences.matching import matcher
from pushahead.audiences.segments import Segment
from pushahead.messages.templates.language import compiled
from pushahead.messages.templates.work import Meter
from pushahead.people.device_queries import Scanned
from pushahead.values.comparing import Terms, as_time, comparison, exists, order_against
from pushahead.values.condition_checks import order_problem, relative_date_problem
from pushahead.values.times import parse_instant
from pushahead.values.zones import zone

NOW = datetime(2027, 3, 1, tzinfo=UTC)
OPS = {
    "less": {"<", "<=", "!="},
    "equal": {"<=", "=", ">="},
    "greater": {">", ">=", "!="},
    "apart": {"!="},
}
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def in_segment(held, op, value, name="a", time_zone=None):
    device = Scanned("ok", "token", None, None, None, None, [], NOW, attributes={} if held is None else {name: held})
    segment = Segment(where=[{"attribute": name, "op": op, "value": value}])
    return matcher(segment, now=NOW, time_zone=time_zone)(device)


def in_template(condition, values, time_zone=None):
    template = compiled(f"{{% if {condition} %}}y{{% endif %}}", zone=time_zone and zone(time_zone))
    return template.write(values, [], Meter()) == "y"


def holding(held, value, name="a", time_zone=None):
    """The operators that hold. A segment, a template with a literal and one with two names must all agree."""
    found, literal = set(), f"'{value}'" if isinstance(value, str) else str(value).lower()
    for op in ("<", "<=", "=", "!=", ">=", ">"):
        written = "==" if op == "=" else op
        answers = {in_template(f"{name} {written} {it}", {name: held, "b": value}, time_zone) for it in (literal, "b")}
        if op in ("=", "!=") or not isinstance(value, bool):
            answers.add(in_segment(held, op, value, name, time_zone))
        assert len(answers) == 1, (held, op, value)
        found |= {op} if answers.pop() else set()
    return found


@pytest.mark.parametrize(
    ("held", "relation", "value"),
    [
        ("1200", "greater", "500"),
        ("99", "less", 100),
        (" 1.2e2 ", "equal", 120),
        (120, "equal", "120.0"),
        (0.1, "equal", "0.10"),
        ("\uff11\uff12\uff10", "equal", 120),
        ("9007199254740993", "greater", 9007199254740992),
        ("12345678901234567890123.0", "less", "12345678901234567890124"),
        ("007", "equal", 7),
        ("01234", "apart", "1234"),
        ("12e3", "apart", "12000"),
        ("09", "less", "10"),
        *((text, "apart", 0) for text in ("inf", "1e999", "1_000", "1,200", "9" * 300)),
        ("6.10", "less", "6.9"),
        ("6.2.0", "less", "6.3.0"),
        *((it, "greater", "6.3.0") for it in ("6.10.0", "10.0.0", "6.10", "7", 7, "v6.3.1", "6.3.0.1")),
        *((it, "equal", "6.3.0") for it in ("6.3", "6.3.0+45", "6.3.0 (45)")),
        ("6.3.0+45", "less", "6.3.0+100"),
        ("6.3.0-beta.2", "less", "6.3.0"),
        ("6.3.0-beta.2", "less", "6.3.0-beta.10"),
        *((it, "less", "6.3.0") for it in ("6.2.0rc1", "6.2.0b1", "6.2.0 (build 45)", "v6", "6.2.0.Final", "6.2_45")),
        *((it, "less", "6.3.0") for it in ("6.3.0rc1", "6.3b1", "6.3.0 Beta 2", "6.3.0.dev1", "6.3.0-rc.1 (45)")),
        ("6.3.0rc2", "less", "6.3.0-rc.10"),
        ("6.3.0 build 45", "less", "6.3.0 (100)"),
        ("1.1.1k", "greater", "1.1.1"),
        ("1.5 kg", "apart", "1.10"),
        ("unknown", "apart", "6.3.0"),
        *(
            (it, "equal", "2026-04-30")
            for it in ("2026-04-30T10:00:00Z", "2026-04-30 23:59:59", "2026/4/30", "Apr 30, 2026", "2026年4月30日")
        ),
        ("2026-04-30T23:30:00-07:00", "equal", "2026-04-30"),
        ("2026-05-01T00:00:00+09:00", "greater", "2026-04-30"),
        ("2026-04-30T10:00:00+09:00", "equal", "Thu, 30 Apr 2026 01:00:00 GMT"),
        ("2026-04-30T10:00:00+09:00", "less", "2026-04-30T02:00:00Z"),
        ("2026-04-30", "equal", "2026-04"),
        ("0001-01-01T00:00:00Z", "less", "2026-04-30"),
        *(("2026-04-30", "less", it) for it in ("2999/12/31", "9999/1/1", "2027", 2027, "2026/05", "2027-Q1")),
        ("2026-12-31T23:00:00Z", "equal", "2026"),
        ("2026/04", "less", "2026/05"),
        *((it, "less", "2026-Q2") for it in ("2026-Q1", "2025-Q4", "2025", "2026")),
        *((it, "less", "2026-W18") for it in ("2026-W05", "2026-W5", "2026-W17-7")),
        ("FY2025-Q4", "less", "FY2026-Q1"),
        ("2025/26", "less", "2026/27"),
        ("2026-Q1", "apart", "2026-W18"),
        ("Q4 2025", "apart", "Q1 2026"),
        ("04/05/2026", "apart", "05/01/2025"),
        ("01.05.2026", "apart", "02.04.2026"),
        ("2027-03-01", "apart", 26),
        ("never", "apart", "2026-04-30"),
        *((it, "equal", True) for it in ("TRUE", "t", "Yes", "1", 1)),
        *((it, "equal", False) for it in ("false", "F", "no", "0", 0)),
        ("yes", "equal", "true"),
        (True, "apart", 0),
        (2, "apart", True),
        *((it, "equal", value) for it in (True, "true", "t", "Yes", "1") for value in ("yes", "t", 1)),
        *((it, "equal", value) for it in (False, "false", "f", "No", "0") for value in ("no", "f", 0)),
        *((it, "apart", "0") for it in ("F", "NO", "n")),
        ("01", "apart", "t"),
        ("n", "greater", "f"),
        ("NO", "greater", "F"),
        ("free", "less", "gold"),
        ("か\u3099", "equal", "が"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_how_two_values_compare(held, relation, value):
    assert holding(held, value) == OPS[relation]


@pytest.mark.parametrize("name", ["app_version", "version", "osVersion", "OS_VERSION"])
def test_two_numbers_are_a_version_under_a_name_that_says_so(name):
    assert holding("6.10", "6.9", name) == holding("6.10", 6.1, name) == OPS["greater"]
    assert holding("6.10", "6.9", "conversion_rate") == OPS["less"]


@pytest.mark.parametrize(
    ("held", "relation", "value"),
    [
        ("2026-04-29T15:00:00Z", "equal", "2026-04-30"),
        ("2026-04-30T15:00:00Z", "greater", "2026-04-30"),
        ("2026-04-30 23:00", "equal", "2026-04-30"),
        ("2026-04-30 10:00", "equal", "2026-04-30T01:00:00Z"),
        ("9999-12-31T23:59:59Z", "greater", "2026-04-30"),
    ],
)
def test_a_day_is_in_the_zone_that_is_given(held, relation, value):
    assert holding(held, value, time_zone="Asia/Tokyo") == OPS[relation]


def test_a_list_equals_what_it_holds_and_has_no_order():
    assert holding(["golf", "5"], "golf") == holding(["golf", "5"], 5) == {"="}
    assert holding(["ski"], "golf") == holding([], "golf") == {"!="}
    assert in_segment(["golf"], "in", ["ski", "golf"])
    assert in_segment(["5.0"], "contains", 5) is in_template("a contains 5", {"a": ["5.0"]}) is True
    assert in_template("a contains 'golf'", {"a": "golfer"})
    assert not in_segment("golfer", "contains", "golf")


@pytest.mark.parametrize("held", [None, "", " ", "null", "#N/A"])
def test_empty_text_is_missing(held):
    assert (in_segment(held, "exists", False), in_segment(held, "exists", True)) == (True, False)
    assert not any(in_segment(held, op, it) for op in ("=", "!=", "<", ">=") for it in ("gold", 0, "2027-03-01"))
    assert not any(in_template(it, {"a": held}) for it in ("a", "a != blank", "a < 'gold'", "a <= a", "a == 0"))
    assert in_template("a != 'gold'", {"a": held})


@pytest.mark.parametrize(
    ("held", "expected"), [*((it, False) for it in ("f", "No", "0", 0, False, [])), *((it, True) for it in "t1x2")]
)
def test_a_name_alone_is_false_if_it_says_no(held, expected):
    assert in_template("a", {"a": held}) is expected


@pytest.mark.parametrize(
    "text",
    [
        *("now-30d", "NOW - 30 days", "now() - interval '30 days'", "today+1", "now/d", "-30d", "+1 week", "-P30D"),
        *("30 days ago", "30.days.ago", "a week ago", "in 3 days", "30日前", "{{ now }}", "today", "last week", "30d"),
    ],
)
def test_a_relative_date_is_spotted(text):
    assert "2027-03-01" in relative_date_problem("<", text)


def test_what_only_looks_like_a_relative_date_is_not():
    assert not any(relative_date_problem("<", it) for it in ("2027-03-01", "-30", -30, "nowhere", "6.3.0-1d", "3m"))
    for op in ("=", "!=", "in"):
        assert not any(relative_date_problem(op, it) for it in ("30 days", "today", "now", "next day", "昨日"))
        assert all(relative_date_problem(op, it) for it in ("now-30d", "30 days ago", "now()"))


def test_an_order_against_what_has_none_is_a_problem():
    assert all(order_problem("<", it) for it in ("04/05/2026", "01.05.2026", "Q1 2026", "true", "null", ""))
    assert not any(order_problem("<", it) for it in ("30/04/2026", "2026-Q1", "2026", "0", "v6", "gold", 0))
    assert not (order_problem("=", "04/05/2026") or order_problem(">", ""))
    assert [in_segment(it, ">", "") for it in ("gold", "5", "", None)] == [True, True, False, False]


# Few enough of each kind that equal values, and those on either side of midnight, come up often.
numbers = st.integers(-3, 24).map(lambda it: Decimal(it) / 2)
moments = st.integers(-4, 4).map(lambda it: NOW + timedelta(hours=8 * it))
offsets = st.sampled_from([UTC, timezone(timedelta(hours=9)), timezone(timedelta(hours=-7))])
versions = st.lists(st.sampled_from(["0", "1", "9", "10"]), min_size=1, max_size=3).map(".".join)
scalars = st.one_of(
    numbers.map(float),
    numbers.map(str),
    st.integers(-1, 10),
    st.booleans(),
    versions,
    st.builds(str.__add__, versions, st.sampled_from(["-rc.1", "+1", "+2"])),
    st.builds(lambda at, offset, size: at.astimezone(offset).isoformat()[:size], moments, offsets, st.integers(7, 25)),
    st.sampled_from(["t", "yes", "TRUE", "f", "F", "no", "false", "01", "1e1", "gold", "Gold"]),
    st.sampled_from(["Mar 1, 2027", "2027-03-01", "2027/03/01", "2027.3.1", "2027/03", "2027", 2027, "2026"]),
    st.sampled_from(["2027-Q1", "2027-Q2", "2027-Q01", "2027-W09", "v1", "1.0rc1", "1.0.0k", "1.0 (build 1)"]),
)
zones = st.sampled_from([None, "Asia/Tokyo", "America/Los_Angeles"])
names = st.sampled_from(["a", "app_version"])
terms = st.builds(Terms, zones.map(lambda it: it and zone(it)), st.booleans())


@seeded
@given(scalars, scalars, names, zones)
def test_segments_and_templates_agree_on_exactly_one_relation(held, value, name, time_zone):
    assert holding(held, value, name, time_zone) in OPS.values()


@seeded
@given(st.lists(scalars, min_size=8, max_size=12), terms)
def test_the_order_is_the_same_from_either_side_and_is_what_equality_looks_up(values, terms):
    for value in values:
        order, equal, unequal = order_against(value, terms), *(comparison(it, value, terms) for it in ("=", "!="))
        assert order(value) == 0
        for held in values:
            assert order_against(held, terms)(value) == (order(held) and -order(held))
            assert equal(held) is (order(held) == 0) is not unequal(held)


@seeded
@given(st.lists(scalars, min_size=1, max_size=6), st.lists(scalars.map(str), max_size=6), terms)
def test_in_and_lists_mean_any_one(choices, items, terms):
    is_in = comparison("in", choices, terms)
    for item in items:
        assert is_in(item) is any(comparison("=", it, terms)(item) for it in choices)
    assert is_in(items) is any(map(is_in, items))
    holds, lacks = (comparison(op, choices[0], terms)(items) for op in ("contains", "!="))
    assert holds is not lacks


@pytest.mark.parametrize("time_zone", [None, "Pacific/Kiritimati"])
def test_a_template_finds_in_a_list_just_what_a_segment_does(time_zone):
    """It compares only the items that could be equal."""
    items = [
        *(
            "1",
            "01",
            " 1\n",
            "+1.0",
            "10e-1",
            ".1E1",
            "\uff11",
            "\u0661",
            "v1",
            "V1.0+5",
            "1.0.0 (7)",
            "100",
            "1e2",
            "-1",
        ),
        *(
            "0",
            "-0.0",
            "v0",
            "Yes",
            " TRUE",
            "on",
            "f",
            "F",
            "false",
            "1.02",
            "1.2",
            "1.2rc1",
            "1.2-rc.1",
            ".",
            "",
            "null",
        ),
        *("か\u3099", "が", "2027", "2026", "2027-01", "2027/01", "2026-12", "2027-01-01", "2027/1/1", "2027.1.1"),
        *(
            "2027年1月1日",
            "Jan 1st, 2027",
            "31/12/2026",
            "2026-12-31T23:00:00-12:00",
            "2027-01-02T01:00:00+14:00",
        ),
        *("Thu Dec 31 11:00:00 UTC 2026", "11 PM Dec 31 2026 UTC", "2026-12-31 11:00:00+00", "2027-Q1", "9999-12-31"),
        "2027年\uff11月\uff11日",
        *("0001-01-01T00:00:00Z", "2027-01-02 01:00", "2027-01-02", "1" * 201),
    ]
    for value in (*items, 1, 0, 1.2, 1e2, 1e-5, 2027, True, False):
        holds = comparison("contains", value, Terms(time_zone and zone(time_zone)))
        for item in items:
            assert in_template("a contains b", {"a": [item], "b": value}, time_zone) is holds([item]), (item, value)


@seeded
@given(numbers, numbers)
def test_a_number_compares_the_same_however_it_is_spelt(one, other):
    def spellings(number):
        return float(number), str(number), f" {number:+.3f} "

    orders = {order_against(value, Terms())(held) for held in spellings(one) for value in spellings(other)}
    assert orders == {(one > other) - (one < other)}


@seeded
@given(moments, moments, offsets, st.sampled_from(["Asia/Tokyo", "America/Los_Angeles"]).map(zone))
def test_a_time_compares_the_same_however_it_is_spelt(one, other, offset, here):
    def spellings(moment):
        there = moment.astimezone(offset)
        return there.isoformat(), f"{there:%a, %d %b %Y %H:%M:%S %z}", f"{moment.astimezone(here):%Y/%m/%d %H:%M}"

    day, own_day = other.date(), one.astimezone(here).date()
    for held in spellings(one):
        assert {order_against(it, Terms(here))(held) for it in spellings(other)} == {(one > other) - (one < other)}
        orders = {order_against(it, Terms(here))(held) for it in (day.isoformat(), f"{day:%B %d, %Y}")}
        assert orders == {(own_day > day) - (own_day < day)}
    assert as_time(spellings(one)[0]) == parse_instant(spellings(one)[0], "") == one
    assert date(*as_time(day.isoformat())) == parse_instant(day.isoformat(), "").date()


@seeded
@given(st.text("0123456789.-+:/ eTZvMar(é\u0663\u00b2", max_size=14), scalars, terms)
def test_no_text_is_an_error(text, value, terms):
    assert comparison("=", text, terms)(text)
    assert comparison("<", value, terms)(text) is (exists(text) and order_against(text, terms)(value) == 1)
