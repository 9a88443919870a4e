"""Finds the few items of a list that could equal a value. Comparing them all would be too much work.

It never says that two values are equal, which is for values/comparing.py. It only must not miss any that are.
"""

import re
from calendar import monthrange
from collections.abc import Hashable, Iterator
from datetime import date, tzinfo
from itertools import chain

from pushahead.messages.templates.work import Meter, Price, work_to_compose
from pushahead.values.comparing import LONGEST_READ, composed, spans_of, whole_numbers_near
from pushahead.values.written_times import LONGEST_TIME, MONTHS

_NUMERAL = re.compile(
    r"""\s*+ (?: [-+v]? (\d*+\.[\d.]*+ | \d++ (?=(?:e[-+]?\d{1,3})?\s*$) | (?<=v)\d++)
               | (true|t|yes|y|on) \s*$ | (?:false|f|no|n|off) \s*$ )""",
    re.VERBOSE | re.IGNORECASE,
)
_MONTH = "|".join(MONTHS)
# The next short number or name of a month. Years and clocks are passed over.
_PART = rf"(?:[^\da-z:]++|[\d:]{{3,}}+|\d\d?+\s*+[ap]\.?m\b|:|(?!{_MONTH})[a-z]++)*+0?(\d\d?|{_MONTH})"
_MONTH_AND_DAY = re.compile(f"{_PART}(?:{_PART})?")
_CLOCK = re.compile(r":|[ap]\.?m\b")
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # From a Japanese keyboard's full width.
_ZONES_APART = 2  # Days, at the most, between two readings of one moment.

# These are for each item of the list.
_GATHERING = Price(70, 2)
_SORTING_OUT = Price(110)
_COMPOSING = Price(350)
_TRYING_NUMERAL = Price(260, 8)
_FILING_NUMERAL = Price(550, 8)
_SEEKING_YEAR = Price(40, 2)
_FILING_DAY = Price(400, 95)

_SEEKING_DAY = 4_000  # For each day that could be meant.

Index = dict[Hashable, list[str]]


class Sought:
    """What the items that equal a value have in common."""

    def __init__(self, value: object, zone: tzinfo | None) -> None:
        self.text = composed(value) if isinstance(value, str) else None
        self.wholes = whole_numbers_near(value)
        self.digits = _digits_of(_NUMERAL.match(str(value))) if self.wholes else None
        self.period: tuple[int, ...] = next((it for it in spans_of(value, zone) if isinstance(it, tuple)), ())
        self.wholes += map(str, self.period[:1])


class Items:
    """One recipient's list. Each way of reading it is paid for once, when it is first needed."""

    def __init__(self, items: list[str], meter: Meter) -> None:
        text = " ".join(items)
        meter.spend(_total(_GATHERING, len(items), len(text)))
        self._items = dict.fromkeys(items)  # In order, so that the work is the same each time.
        self._texts = self._items
        if not text.isascii():
            meter.spend(_COMPOSING.each * len(self._items) + work_to_compose(text))
            self._texts = dict.fromkeys(map(composed, self._items))
        self._meter, self._source = meter, items
        self._others: list[str] | None = None
        self._numerals: Index | None = None
        self._years: dict[int, Index] = {}

    @classmethod
    def of(cls, items: list[str], meter: Meter) -> "Items":
        if id(items) not in meter.lists_read:
            meter.lists_read[id(items)] = cls(items, meter)  # It keeps the list, so the id stays its own.
        found: Items = meter.lists_read[id(items)]
        return found

    def has_text(self, sought: Sought) -> bool:
        return sought.text in self._texts

    def near(self, sought: Sought) -> Iterator[str]:
        yield from (it for it in sought.wholes if it in self._items)
        if sought.digits is not None:
            yield from self._by_digits().get(sought.digits, ())
        if sought.period and self._not_whole():
            yield from self._around(sought.period)

    def _pay(self, price: Price, items: list[str]) -> None:
        self._meter.spend(_total(price, len(items), len("".join(items))))

    def _not_whole(self) -> list[str]:
        if self._others is None:
            self._meter.spend(_SORTING_OUT.each * len(self._items))
            self._others = [
                it
                for it in self._items
                if not (it.isdecimal() and "1" <= it < ":" and it.isascii()) and len(it) <= LONGEST_READ
            ]
        return self._others

    def _by_digits(self) -> Index:
        if self._numerals is None:
            self._pay(_TRYING_NUMERAL, self._not_whole())
            numerals = list(filter(None, map(_NUMERAL.match, self._not_whole())))
            self._pay(_FILING_NUMERAL, [it.string for it in numerals])
            self._numerals = {}
            for found in numerals:
                self._numerals.setdefault(_digits_of(found), []).append(found.string)
        return self._numerals

    def _by_day(self, year: int) -> Index:
        """The items that name the year, by their month and day as written, and by whether they have a clock."""
        if year not in self._years:
            self._pay(_SEEKING_YEAR, self._not_whole())
            written = f"{year:04}"
            index = self._years.setdefault(year, {})
            dated = [it for it in self._not_whole() if written in it and len(it) <= LONGEST_TIME]
            self._pay(_FILING_DAY, dated)
            for item in dated:
                text = item.lower() if item.isascii() else item.translate(_NARROW).lower()
                if found := _MONTH_AND_DAY.match(text):
                    index.setdefault((found.groups(), bool(_CLOCK.search(text))), []).append(item)
        return self._years[year]

    def _around(self, period: tuple[int, ...]) -> Iterator[str]:
        year, month, day = (*period, 0, 0)[:3]
        first = date(year, month or 1, day or 1).toordinal()
        last = date(year, month or 12, day or monthrange(year, month or 12)[1]).toordinal()
        if month:
            yield from self._by_day(year).get(((str(month), None), False), ())
        else:
            yield from chain.from_iterable(self._by_day(year).values())
        within = range(first, last + 1) if month else ()
        beside = (it for far in range(1, _ZONES_APART + 1) for it in (first - far, last + far))
        for ordinal in chain(within, (it for it in beside if 1 <= it <= date.max.toordinal())):
            self._meter.spend(_SEEKING_DAY)
            if index := self._by_day((at := date.fromordinal(ordinal)).year):
                number = str(at.month)
                name = MONTHS[at.month - 1]
                its_day = str(at.day)
                for parts in ((number, its_day), (name, its_day), (its_day, name), (its_day, number)):
                    yield from index.get((parts, False), ()) if ordinal in within else ()
                    yield from index.get((parts, True), ())


def _total(price: Price, count: int, size: int) -> int:
    return price.each * count + price.per_character * size


def _digits_of(found: re.Match[str] | None) -> str | None:
    """Equal numbers and versions have the same digits, apart from zeros. A boolean has those of 1 or 0."""
    if not found:
        return None
    if not found[1]:
        return "1" if found[2] else ""
    digits = found[1].replace(".", "")
    return (digits if digits.isascii() else str(int(digits))).replace("0", "")
