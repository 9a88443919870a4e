import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from pushahead.messages.templates.language import compiled
from pushahead.messages.templates.work import Meter, Oversized
from pushahead.people.attributes import MAX_ATTRIBUTE_BYTES
from pushahead.reservations.bookings import Booking, Target
from pushahead.reservations.seams import Unsendable
from pushahead.sending.personalizing.checks import check_template
from pushahead.sending.personalizing.personal import PersonalMessage
from pushahead.values.errors import Invalid

JAPAN, FAMILY = "🇯🇵", "👨\u200d👩\u200d👧"


def booking_of(*texts):
    data = {f"k{number}": text for number, text in enumerate(texts)}
    return Booking(to=Target(source="all"), message={"data": data}, template=True)


def outcome(booking, **values):
    try:
        return PersonalMessage(booking, None, None, "token", None).texts(values)
    except Unsendable as unsendable:
        return unsendable.reason


def written(text, **values):
    """The text, or the list of what is missing."""
    result = compiled(text).write(values, missing := [], Meter())
    return missing or result


def test_it_writes_what_shopifys_liquid_writes():
    """Each line has a template, its values, and what the liquid gem 5.4.0 printed for them on Ruby 3.1."""
    lines = Path(__file__).with_name("shopify_liquid.ndjson").read_text().splitlines()
    assert len(lines) > 400
    for text, values, expected in map(json.loads, lines):
        assert written(text, **values) == expected, (text, values)


@pytest.mark.parametrize(
    ("filters", "value", "expected"),
    [
        ("truncate: 6", f"Go{JAPAN}{JAPAN}!!", "Go..."),
        ("truncate: 7", f"Go{JAPAN}{JAPAN}!!", f"Go{JAPAN}..."),
        ("truncate: 42, ''", "a" + JAPAN * 30, "a" + JAPAN * 20),
        ("truncate: 43, ''", "a" + JAPAN * 30, "a" + JAPAN * 21),
        ("truncate: 5, ''", f"Hi{FAMILY}", "Hi"),
        ("truncate: 4, '…'", "Zoe\u0308 Doe", "Zo…"),
        ("slice: 0", "E\u0301mile", "E\u0301"),
        ("slice: -1", f"Go{JAPAN}", JAPAN),
        ("split: '' | first", f"{FAMILY}!", FAMILY),
        ("replace: '', '-'", f"{JAPAN}{JAPAN}👍🏽", f"-{JAPAN}-{JAPAN}-👍🏽-"),
    ],
)
def test_a_cut_keeps_whole_characters(filters, value, expected):
    assert written(f"{{{{ x | {filters} }}}}", x=value) == expected


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("Hi {{ x }}", " ", ["x"]),
        ("Hi {{ x }}", "\u200b", ["x"]),
        ("Hi {{ x }}", "#N/A", ["x"]),
        ("Hi {{ x | default: 'you' }}", "undefined", "Hi you"),
        ("Hi {{ x }}", "Nan", "Hi Nan"),
        ("Hi {{ x | append: '!' }}", "", ["x"]),
        ("Hi {{ 'a' | append: x }}", None, ["x"]),
        ("Hi {{ x | upcase | default: 'you' }}", "", "Hi you"),
        ("Hi{{ x | default: '' }}", None, "Hi"),
        ("Hi {{ x | default: y }}", None, ["y"]),
        ("Hi{% if x %} {{ x }}{% endif %}", "", "Hi"),
        ("{{ x | plus: 1 }}", "n/a", ["x"]),
        ("{{ x | plus: 1 }}", "41", "42"),
        ("{{ 1 | divided_by: x }}", 0, ["x"]),
        ("{{ x | plus: 1 }}", "1e3", "1001.0"),
        ("{{ x | size }}", 1200, "4"),
        ("{{ x | join: ', ' | prepend: 'In your cart: ' }}", [], ["x"]),
        ("{{ x | replace: 'a', '\\0' }}", "a", "\\0"),
        ("{{ x | default: 'none' }}", "0", "0"),
        ("{{ x | default: 'none' }}", "no", "no"),
        ("{{ x[3] }}", ["a"], ["x"]),
        ("{{ now }}", None, ["now"]),
        ("{{ ['x'] }}", 0, "0"),
        ("{% if x > 99 %}y{% else %}n{% endif %}", "120", "y"),
        ("{% if x > 99 %}y{% else %}n{% endif %}", "\uff11\uff12\uff10", "y"),
        ("{% if x > 99 %}y{% else %}n{% endif %}", None, "n"),
        ("{% if x == 0 %}y{% else %}n{% endif %}", None, "n"),
        ("{% if x %}y{% else %}n{% endif %}", "FALSE", "n"),
    ],
)
def test_missing_values_and_values_from_files(text, value, expected):
    assert written(text, x=value) == expected


@pytest.mark.parametrize(
    "text",
    [
        "{% for a in b %}{% endfor %}",
        "{% include 'a' %}",
        "{% assign a = 1 %}",
        "{{ (1..30000000) | join: ',' }}",
        "{% if (1..9) contains a %}x{% endif %}",
        "{% case a %}{% when (1..9) %}x{% endcase %}",
        "{{ a | date: '%Y' }}",
        "{{ a | replace: 'a', a }}",
        "{{ a | truncate }}",
        "{{ a[b] }}",
        "{{ user.name }}",
        "{{ first name }}",
        "{{ }}",
        "{{ nil }}",
        "{{ a }",
        "{{" + " " * 7_000,
        "{% if a %}x",
        "{% if a %}x{% else if b %}y{% endif %}",
        "{% if a" + " or a" * 1_500 + " %}x{% endif %}",
        "{{ a }}" * 101,
        "{{ H | times: H }}".replace("H", "9" * 3_000),
        "{{ a | times: H | times: H }}".replace("H", "9" * 3_000),
        "{{ a | plus: H }}".replace("H", "9" * 7_000),
        "{{ H | times: H }}".replace("H", "9" * 60),
        "{% if a < 'now-30d' %}x{% endif %}",
        "{% if a < now-30d %}x{% endif %}",
        "{% if a < '04/05/2026' %}x{% endif %}",
        "{% unless b or '30 days ago' > a %}x{% endunless %}",
        "{% case a %}{% when '-30d' %}x{% endcase %}",
    ],
    ids=lambda text: text[:30],
)
def test_what_is_not_listed_is_refused(text):
    with pytest.raises(Invalid, match=r"^message\.data\.k0: "):
        check_template(booking_of(text))


HEAVY = "{{ x | replace: '', 'ab' | split: 'a' | join: '' | size }}"


def test_the_work_of_all_a_messages_texts_is_counted_together():
    assert check_template(booking_of(HEAVY * 10)) == []
    with pytest.raises(Invalid, match="of the work allowed"):
        check_template(booking_of(*[HEAVY * 10] * 16))


def test_a_heavy_template_that_is_stored_already_still_goes_out():
    assert outcome(booking_of(*[HEAVY * 10] * 16), x="Ann") == ["7" * 10] * 16


@pytest.mark.parametrize(
    "text",
    [
        "{{ name }}" * 100,
        "{{ name | default: 'there' | capitalize }}" * 100,
        "{{ points | times: 1.1 | round }}" * 50,
        "{% if points > 100 and day <= '2027-03-01' %}a{% endif %}" * 50,
        "{% if points >= goal %}a{% endif %}" * 15,
        "{% case name %}" + "".join(f"{{% when 'n{n}', 'm{n}' %}}{{{{ name }}}}" for n in range(47)) + "{% endcase %}a",
        "{{ bio | strip | truncate: 100 }}{{ bio | truncatewords: 9 }}",
        "{% if liked contains 'golf' or liked contains 'ski' %}a{% else %}{{ liked | slice: 0, 3 | join }}{% endif %}",
    ],
    ids=lambda text: text[:30],
)
def test_long_but_ordinary_templates_are_booked_and_filled_in(text):
    large = {"bio": "word " * 1_600, "liked": [f"item-{n}" for n in range(700)]}
    check_template(booking := booking_of(text))
    assert isinstance(outcome(booking, name="Ann", points="1200", goal="500", day="Mar 1, 2027", **large), list)


@pytest.mark.parametrize(
    "item",
    [
        *("{n}", "{n:05}", "{n}.50", "6.{n}.0", "team-{n}", "SKU-2026-{n}", "{n:x}", "チーム{n}", "Cafe\u0301 {n}", ""),
        *("{at:%Y-%m-%d}", "{at:%Y/%m/%d}", "{at.year}/{at.month}/{at.day}", "{at:%Y-%m-%dT%H:%M:%SZ}"),
        *("{at:%b %d, %Y}", "{at:%G-W%V-%u}"),
    ],
)
def test_an_ordinary_template_works_for_the_longest_list(item):
    def spelt(n):
        return item.format(n=n, at=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=n))

    items, size = [], 10
    while (size := size + len(spelt(len(items)).encode()) + 3) <= MAX_ATTRIBUTE_BYTES:
        items.append(spelt(len(items)))
    absent = [spelt(len(items) + n) for n in range(1, 6)] + ["99999", "golf"]
    tests = "".join(f"{{% if x contains '{it}' %}}no{{% endif %}}" for it in absent)
    tests += f"{{% if x contains '{spelt(150)}' %}}yes{{% endif %}}"
    text = f"{{% if x != blank %}}{tests}{{{{ x | size }}}}{{% endif %}}"
    assert outcome(booking_of(text), x=items) == [f"{'yes' if item else ''}{len(items)}"]


def test_a_long_list_of_ids_can_be_asked_about_many_times():
    text = "".join(f"{{% if x contains '{n}' %}}{n}{{% endif %}}" for n in (*range(20), *range(961, 981), 2_100))
    assert outcome(booking_of(text), x=[str(1_000 + n) for n in range(1_160)]) == ["2100"]


@pytest.mark.parametrize(
    ("text", "value", "reason"),
    [
        ("{{ x | times: x }}", "9" * 90, "TOO_LARGE"),
        ("{{ x | times: x }}", 1e308, "TOO_LARGE"),
        ("{{ x | times: x }}", "9" * 3_000, "MISSING_ATTRIBUTE"),
        (HEAVY, "a" * 8_000, "TOO_LARGE"),
        ("{% if x contains '2026-04-30' %}a{% endif %}", [f"30 Apr 2026 {n} x" for n in range(99)], "TOO_LARGE"),
        ("{{ x }}", [1], "TEMPLATE_ERROR"),
    ],
    ids=lambda it: str(it)[:20],
)
def test_values_that_are_too_much_are_a_reason_to_skip_their_owner(text, value, reason):
    assert outcome(booking_of(text), x=value) == reason


def test_growth_stops_early():
    with pytest.raises(Oversized):
        written("{{ x" + f" | replace: 'a', '{'a' * 100}'" * 10 + " }}", x="a" * 8_000)


def test_a_value_cannot_break_json_inside_a_data_value():
    text = compiled('{"name": "{{ x }}"}', is_data=True).write({"x": '", "admin": "1'}, [], Meter())
    assert json.loads(text) == {"name": '", "admin": "1'}
