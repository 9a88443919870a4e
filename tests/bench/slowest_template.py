"""Looks for the template and the values that take longest, to check the prices in templates/work.py."""

import time
from bisect import bisect
from contextlib import suppress
from itertools import product

from pushahead.messages.templates.language import compiled
from pushahead.messages.templates.work import EACH_TEXT, MOST_WORK
from pushahead.reservations.bookings import Booking, Target
from pushahead.reservations.seams import Unsendable
from pushahead.sending.personalizing.checks import check_template
from pushahead.sending.personalizing.personal import PersonalMessage
from pushahead.values import written_times
from pushahead.values.errors import Invalid
from pushahead.values.json_values import wire_json
from tests.bench.report import Report

ROOM = 8_000  # Bytes for one value. A user and their device may each have one so large.
FILTERS = (
    *("upcase", "downcase", "capitalize", "strip", "url_encode", "default: y", "append: y", "first", "join: ','"),
    *("truncate: 5", "truncate: 1999", "truncatewords: 1999", "slice: -9, 5", "remove: y", "split: y", "split: ''"),
    *("split: ' '", "split: 'a'", "replace: 'a', 'b'", "replace: '', ''", "plus: y", "times: 0.7", "divided_by: y"),
    *("modulo: 0.7", "round: 90", "ceil", "at_most: y", "split: '' | join: ''", " | ".join(["abs"] * 8)),
)
CONDITIONS = (
    *("x", "x == y", "x < y", "x contains y", "x == 'gold'", "x == 1", "x == true", "x < 'gold'", "x < '6.3.0'"),
    *("x <= '2027-03-01'", "x == '2027-03-01'", "x contains 'gold'", "x contains 'a'", "x contains 0"),
    *("x == 'no'", "x == '6.3.0'", "x contains '2027-03-01'", "x.last == y", "app_version == x"),
    *("x != blank", "x contains '1'", "x contains '2027'", "x contains '2027-03'", "x < '2027-Q1'", "x < 2027"),
)
TAGS = (
    *("{{ x }}", "{{ x.size }}", "{% raw %}{% endraw %}"),
    *(f"{{{{ x | {it} | size }}}}" for it in FILTERS),
    *(f"{{% if {it} %}}{{% endif %}}" for it in CONDITIONS),
)
TEXTS = ("a", "a ", "\n", "\u200b", "ΐΣ", "\U0001f1ef", "\u0301\u0316", "\u0f73", "क्", "👩\u200d", "9", "\uff19", "1.")
TIMES = (
    "2027-03-01T11:00:00.123456+09:00",
    "Mon Mar 01 2027 11:00:00 GMT+0900 (Japan Standard Time)",
    "1 Mar 2027 11:00 EDT",
    "2027 1 " + "." * 73,
    "2027 1 " + ", " * 36,
    "2027/3/1",
    "2027" + "-Q1" * 25,
    "1.2.3.4.5.6.7.8-" + "a1" * 20 + "+" + "a1" * 20,
    "1.2.3.4.5.6.7.8-" + "1." * 19 + "1+" + "1." * 19 + "1",
)
# Of items that all differ. Some are filed beside a value that is sought, without being equal to it.
LISTS = (
    *(
        "{n}",
        "0{n}",
        "{n}.5",
        "v{n}",
        "{n:x}",
        "é{n}",
        "か\u3099{n}",
        "\u0661{n}",
        "\u0f73" * 9 + "{n}",
        " " * 190 + "{n}",
    ),
    *("1e{n}", "6.3.0-{n}", "6.3.0-" + "a1" * 18 + "{n}", "2027/{n}", "2027-W{n}", "2027" + " a" * 36 + "{n}"),
    *(
        "2027/{month}/{day}",
        "2027/3/1 x{n}",
        "2027-03-02T11:00:00.{n}Z",
        "2027\ufdfa{n}",
        "2027" + "\ufdfa" * 150 + "{n}",
    ),
)


def _list_of(item):
    items = [item.format(n=n + 2, month=n % 12 + 1, day=n // 12 + 2) for n in range(1_400)]
    return items[: bisect(range(len(items)), ROOM, key=lambda count: len(wire_json(items[:count]))) - 1]


def _values():
    for items in map(_list_of, LISTS):
        yield from product((items, items[:150]), ("1", "2027-03"))
    for unit, size in product(TEXTS, (1, 40, 99, 200, 2_400, ROOM)):
        text = (unit * size)[:size].encode()[:ROOM].decode(errors="ignore")
        yield text, text
        yield text, text[: min(len(text) // 2, 90)] + "b" + text[:8]  # The slowest to search for.
    yield from ((text, other) for text in TIMES for other in (text + " ", TIMES[0]))
    yield from product((7, 0.1, 1e99, 10**99, 1e308, 10**308), (3, 0.7, 1e-99, 5e-324))
    entries = "", "a", "0", "0.0", "00", "é", "false", "6.3.0", "2027-03-02", TIMES[0]
    for item, count in product(entries, (3, 20, 200, 2_000)):
        items = [item] * min(count, ROOM // len(wire_json([item])))
        yield from ((items, other) for other in ("0", "2027-03-01", list(items)))
    yield [f"{day} Mar 2027 11:00 EDT" for day in range(1, 5)], "2027-03-01"


def _booking(tag, count, **more):
    data = {f"{start:x}": tag * min(20, count - start) for start in range(0, count, 20)}
    return Booking(to=Target(source="all"), message={"data": data, **more}, template=True)


def _largest(tag):
    """With the tag as many times as a booking may have it."""
    count = min(2_000, MOST_WORK // (compiled(tag).work + EACH_TEXT // 20))
    while True:
        with suppress(Invalid):
            check_template(booking := _booking(tag, count))
            return booking, count
        count -= 1


def _milliseconds(message, values, tries):
    """A send makes each text twice. The least of several tries leaves out the machine's other work."""
    times = []
    for _ in range(tries):
        began = time.thread_time()
        for _ in range(2):
            written_times._unusual_time_in.cache_clear()
            with suppress(Unsendable):
                list(map(wire_json, message.texts(values)))
        times.append(1_000 * (time.thread_time() - began))
    return min(times)


def _slowest(booking):
    message = PersonalMessage(booking, None, None, "token", "Europe/London")
    people = [{"x": x, "y": y, "app_version": y} for x, y in _values()]
    suspects = sorted(people, key=lambda values: -_milliseconds(message, values, 1))[:5]
    return max((_milliseconds(message, values, 7), ascii(values["x"])[:30]) for values in suspects)


def slowest_template(fcm, report: Report):
    """Each filter and comparison, as often as a booking may have it, over values that are made to be slow."""
    rows = []
    for tag in TAGS:
        booking, count = _largest(tag)
        rows.append((*_slowest(booking), tag, count))
    for count in (10, 100, 170, 3_000):  # A payload near the limit is measured, value by value.
        booking = _booking("{{ x }}", 2, apns={"payload": {"k": [0] * count}})
        rows.append((*_slowest(booking), f"{{{{ x }}}} beside {count:,} other values", 2))
    rows.sort(reverse=True)
    shown = [[f"`{tag}`".replace("|", "\\|"), count, f"`{x}`", f"{took:.1f}"] for took, x, tag, count in rows[:10]]
    report.table(["tag", "times", "x", "CPU ms a recipient"], shown)
    report.target("the slowest template, CPU ms a recipient", rows[0][0], at_most=5)
