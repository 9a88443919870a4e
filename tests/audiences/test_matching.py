import operator
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation

import pytest

from pushahead.audiences.matching import matcher
from pushahead.audiences.segments import Segment
from pushahead.people.device_queries import Scanned

NOW = datetime(2027, 3, 1, tzinfo=UTC)


def device(**fields):
    plain = dict.fromkeys(["user_id", "platform", "locale", "time_zone"]) | {"tags": [], "registered_at": NOW}
    return Scanned(id="ok", kind="token", **plain | fields)


def picks(fields, **held):
    return matcher(Segment.model_validate(fields), now=NOW)(device(**held))


@pytest.mark.parametrize(
    ("tags", "platform", "locale", "expected"),
    [
        (["vip", "東京", "other"], "ios", "ja-JP", True),
        ({"vip", "東京"}, "web", "en-GB", True),
        (["vip"], "ios", "ja", False),
        (["VIP", "東京"], "ios", "ja", False),
        (["vip", "東京", "staff"], "ios", "ja", False),
        (["vip", "東京"], "android", "ja", False),
        (["vip", "東京"], None, "ja", False),
        (["vip", "東京"], "ios", "en-US", False),
        (["vip", "東京"], "ios", None, False),
    ],
)
def test_a_device_must_meet_every_condition(tags, platform, locale, expected):
    segment = Segment(
        tags=[" vip", "東京"], exclude_tags=["staff"], platforms=["iPhone", "WEB"], locales=["JA", "en_gb"]
    )
    assert matcher(segment, now=NOW)(device(tags=tags, platform=platform, locale=locale)) is expected


def test_a_condition_left_out_admits_devices_without_that_field():
    assert matcher(Segment(exclude_tags=["staff"]), now=NOW)(device())


@pytest.mark.parametrize(
    ("held", "op", "value", "expected"),
    [
        ("120", ">=", 100, True),
        ("99", ">=", 100, False),
        (" 1.2e2 ", "=", 120, True),
        (120, "=", "120", True),
        ("007", "=", "7", False),
        ("9007199254740993", "=", 9007199254740992, False),
        *((text, ">", 0, False) for text in ("inf", "NaN", "1e999", "1_000", "1,200", "", "9" * 5_000)),
        ("TRUE", "=", True, True),
        ("false", "!=", False, False),
        (True, "=", 1, False),
        (0, "in", [False], False),
        ("1", "=", True, False),
        (True, ">", 0, False),
        (None, "!=", "gold", False),
        ("free", "!=", "gold", True),
        (None, "exists", False, True),
        (False, "exists", True, True),
        ("2", "in", ["gold", 2], True),
        (["gold"], "in", ["gold"], False),
        (["gold"], "=", "gold", False),
        (["news", "5"], "contains", 5, True),
        ("newsletter", "contains", "news", False),
        ("2027-02-28T23:00:00Z", "<", "2027-03-01", True),
        ("2027-03-01", ">", 2026, False),
        ("か\u3099", "=", "が", True),
    ],
)
def test_comparisons(held, op, value, expected):
    attributes = {} if held is None else {"a": held}
    assert picks({"where": [{"attribute": "a", "op": op, "value": value}]}, attributes=attributes) is expected


@pytest.mark.parametrize(("seconds_over", "recent"), [(-1, True), (0, True), (1, False)])
@pytest.mark.parametrize("field", ["last_seen_at", "registered_at"])
def test_a_device_is_either_seen_or_not_seen(field, seconds_over, recent):
    seen = {field: NOW - timedelta(days=30, seconds=seconds_over)}
    assert (picks({"seen_within_days": 30}, **seen), picks({"not_seen_for_days": 30}, **seen)) == (recent, not recent)


SCALARS = [
    0,
    1,
    -1,
    1.0,
    1.5,
    120,
    True,
    False,
    *["0", "1", "01", "1.5", "120", "-1", "true", "False", "nan", "inf", "gold", "Gold", "2027-03-01"],
]
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def naive_pair(*sides):
    """Both sides in one type, or None."""
    kinds = {type(side) for side in sides}
    if kinds == {str}:
        return sides
    if bool in kinds:
        words = [str(side).lower() for side in sides]
        return words if set(words) <= {"true", "false"} else None
    try:
        numbers = [Decimal(str(side)) for side in sides]
    except InvalidOperation:
        return None
    return numbers if all(number.is_finite() for number in numbers) else None


def naive(condition, attributes):
    if "any" in condition:
        return any(naive(inner, attributes) for inner in condition["any"])
    name, op, value = condition.values()
    if op == "exists" or name not in attributes:
        return op == "exists" and (name in attributes) == value
    held = attributes[name]
    if op in ORDERS:
        pair = naive_pair(held, value)
        return bool(pair) and not isinstance(held, bool) and ORDERS[op](*pair)
    lefts = [held] if op != "contains" else held if isinstance(held, list) else []
    pairs = [naive_pair(left, right) for left in lefts for right in (value if op == "in" else [value])]
    return any(pair and pair[0] == pair[1] for pair in pairs) != (op == "!=")


def test_it_agrees_with_a_naive_reading_of_the_rules():
    dice, answers = random.Random(1), []

    def condition(depth=0):
        if depth < 2 and dice.random() < 0.25:
            return {"any": [condition(depth + 1) for _ in range(dice.randint(1, 3))]}
        op = dice.choice(["=", "!=", "in", "contains", "exists", *ORDERS])
        pool = [it for it in SCALARS if op not in ORDERS or not isinstance(it, bool)]
        value = {"in": dice.sample(pool, 3), "exists": dice.random() < 0.5}.get(op, dice.choice(pool))
        return {"attribute": dice.choice("abc"), "op": op, "value": value}

    def attributes():
        values = [*SCALARS, [], ["gold", "1"], ["true", "120", "0"]]
        return {name: dice.choice(values) for name in "abc" if dice.random() < 0.6}

    for _ in range(1_000):
        where = [condition() for _ in range(dice.randint(1, 2))]
        test = matcher(Segment(where=where), now=NOW)
        for _ in range(20):
            own, users = attributes(), attributes()
            answers.append(all(naive(it, own | users) for it in where))
            assert test(device(attributes=own, user_attributes=users)) is answers[-1], (where, own, users)
    assert 0.1 < sum(answers) / len(answers) < 0.9
