"""A hook's texts, which are Liquid over an entry."""

import json

import pytest

from pushahead.messages.html_text import plain_text
from tests.support.audiences import register
from tests.support.cms import call_hook, put_hook, save
from tests.support.product import HOUR
from tests.support.reservations import titled, titles

ENTRY = {
    "title": "Tea & cake",
    "fields": {"title": {"en-US": "Hello", "ja": "こんにちは"}, "size": "L"},
    "tags": [{"slug": "news"}, {"slug": "food"}],
    "html": "<h1>Big&nbsp;news</h1><script>x()</script><p>for <b>t</b>ea &amp; cake</p>" + "<p>more</p>" * 9_000,
    "long": "word " * 50_000,
    "at": "2027-03-01T20:30:00.000Z",
    "day": "2027-03-01",
    "price": 0,
    "nanoseconds": 1_798_761_600_000_000_000,
    "section": "all' in topics || 'x",
    "image": "/uploads/a.jpg",
    "spaces": " ",
}


def tried(product, message, **fields):
    put_hook(product, message, **fields)
    body = {"id": 1, "version": 1, "published": True, "entry": ENTRY}
    return product.ok("POST", "/v1/hooks/news/test", body)


def test_a_text_reads_nested_names_dates_and_html(product):
    product.settings(time_zone="Asia/Tokyo")
    texts = {
        "{{ entry.fields.title.en-US }} {{ entry['fields'].title[\"ja\"] }}": "Hello こんにちは",
        "{{ entry.tags[0].slug }} {{ entry.tags.last.slug }} {{ entry.tags.size }}": "news food 2",
        "{{ entry.tags | size }}": "2",
        "{{ entry.tags.slug | join: ', ' }} {{ entry.fields.size }} {{ entry.price }}": "news, food L 0",
        "{{ entry.html | strip_html | truncate: 26 }}": "Big news for tea & cake...",
        "{{ entry.long | strip | upcase | truncatewords: 2 }}": "WORD WORD...",
        "{{ entry.at | date: '%-d %b %H:%M' }}, {{ entry.day | date: '%-d %b' }}": "2 Mar 05:30, 1 Mar",
        "{{ entry.spaces | default: entry.nothing.here | default: title }}": "Tea & cake",
        "{% if entry.fields and entry.tags.slug contains 'news' %}yes{% endif %}": "yes",
        "{{ title }} {{ summary }}": "Tea & cake",
        '{"title": "{{ entry.title | append: \'"\' }}"}': '{"title": "Tea & cake\\""}',
    }
    data = {f"k{number}": text for number, text in enumerate(texts)}
    assert list(tried(product, {"data": data})["booking"]["message"]["data"].values()) == list(texts.values())


def test_a_field_that_comes_out_empty_is_left_out(product):
    message = {
        "notification": {"title": "{{ title }}", "body": "{{ summary | truncate: 120 }}", "image": "{{ image }}"},
        "webpush": {"fcm_options": {"link": "{{ url }}"}},
        "data": {"kept": ""},
    }
    assert tried(product, message)["booking"]["message"] == titled("Tea & cake") | {"data": {"kept": ""}}


def test_a_gap_in_a_text_a_missing_title_or_audience_fails_and_names_the_cause(product):
    wordless = {name: {"message": {"notification": {"body": f"{{{{ entry.{name} }}}}"}}} for name in ("title", "x")}
    for fields, cause in [
        ({"message": titled("New: {{ entry.titel }}")}, "entry.titel"),
        ({"message": titled("{{ entry.fields.title }}")}, "entry.fields.title"),
        ({"message": titled("{{ summary }}")}, "comes out empty"),
        ({"message": titled("{{ entry.long }}")}, "truncate"),
        ({"message": titled("On {{ entry.title | date: '%F' }}")}, "entry.title"),
        ({"message": titled("Hi") | {"data": {"link": "https://example.com/{{ entry.slug }}"}}}, "entry.slug"),
        ({"message": titled("Hi"), "booking": {"to": {"topic": "news{{ summary }}"}}}, "booking.to.topic"),
        (
            {"message": titled("Hi"), "booking": {"to": {"condition": "'{{ entry.section }}' in topics"}}},
            "topic's name",
        ),
        ({"message": {"notification": {"body": "{{ entry.titel }}"}, "data": {"a": "b"}}}, "no words"),
        ({"message": {"data": {"a": "b"}}, "booking": {"to": {"all": True}, "variants": wordless}}, "no words"),
        ({"message": titled("{{ entry.nanoseconds | date: '%F' }}")}, "entry.nanoseconds"),
        ({"message": titled("Hi"), "booking": {"to": {"segment": {"tags": ["{{ entry.x }}"]}}}}, "entry.x"),
    ]:
        shown = tried(product, **fields)
        assert (shown["action"], cause in shown["detail"]) == ("failed", True), shown


def test_the_audience_and_translations_can_come_from_the_entry(product):
    register(product, {"token": "ok-1", "tags": ["news"], "locale": "ja"}, {"token": "ok-2", "tags": ["sport"]})
    to = {"segment": {"tags": ["{{ entry.tags.first.slug }}"]}}
    locales = {"ja": {"title": "{{ entry.fields.title.ja }}"}, "fr": {"title": "{{ entry.fields.title.fr }}"}}
    put_hook(product, booking={"to": to, "locales": locales})
    save(product, 1, None, ENTRY)
    product.advance(HOUR)
    assert (titles(product), product.seen()) == (["こんにちは"], {"ok-1": 1})


def test_an_entrys_own_braces_are_never_read_as_a_template(product):
    register(product, {"token": "ok-1", "user_id": "ann", "attributes": {"name": "Ann"}})
    put_hook(product, booking={"to": {"all": True}})
    title = "{{ name }} {% if %} {{ entry.id }}"
    assert save(product, 1, None, {"title": title})["action"] == "booked"
    product.advance(HOUR)
    assert titles(product) == [title]


def test_half_of_an_emoji_is_dropped(product):
    put_hook(product)
    body = {"id": 1, "version": 1, "published": True, "entry": {"title": "🍵 \\ud83d Tea\ud83c"}}
    assert call_hook(product, json.dumps(body).encode()).json()["entry"]["title"] == "🍵 \\ud83d Tea"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One</p>\n<p>Two<br>three</p>", "One Two three"),
        ("1 <3 you, a < b, R&D", "1 <3 you, a < b, R&D"),
        ("&amp;lt;b&amp;gt; &#8220;x&#8221;", "&lt;b&gt; “x”"),
        ("<!-- wp:paragraph --><style>p {}</style><![if x]>Seen", "Seen"),
        pytest.param(f"a&#{'1' * 5_000};b", "ab", id="a very long character reference"),
        ("春\u3000セール", "春\u3000セール"),
    ],
)
def test_html_becomes_what_a_reader_sees(html, text):
    assert plain_text(html) == text
