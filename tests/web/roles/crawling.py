"""Follows every link of the console, as one visitor."""

import re
from collections import Counter
from html import unescape
from urllib.parse import parse_qsl, urlsplit

from tests.web.console.visitor import Page

# Days and months go on for ever, and each look at a person seals their id afresh.
ENDLESS = {"day", "month", "who", "search", "q", "around", "cursor"}
MOST_ALIKE = 2


def crawl(visitor, *more):
    """Yields each reply, with the address of the page that offered it. The parts that update themselves count too."""
    line, seen, alike = [(path, "the start") for path in ("/console", *more)], set(), Counter()
    for path, offered_by in line:
        address = urlsplit(path)
        query = [(name, name in ENDLESS or value) for name, value in parse_qsl(address.query)]
        if path in seen or alike[kind := (address.path, *query)] >= MOST_ALIKE:
            continue
        seen.add(path)
        alike[kind] += 1
        reply = visitor.http.get(visitor.url + path, timeout=240)
        yield path, reply, offered_by
        if reply.ok and is_page(reply):
            links = re.findall(r'(?:href|data-live)="(/console[^"#]*)', reply.text)
            line += [(unescape(it), path) for it in links if not it.startswith("/console/static/")]


def is_page(reply):
    return reply.headers["Content-Type"].startswith("text/html")


def forms_in(reply, visitor):
    """The method, address and fields for each button."""
    page = Page(reply, visitor)
    for form in page.all("form"):
        outside = page.all("button", form=form["id"]) if "id" in form.attributes else []
        for button in form.all("button") + outside:
            given = button.attributes
            action = given.get("formaction") or form.attributes.get("action") or page.path
            pressed = {given["name"]: given.get("value", "")} if "name" in given else {}
            yield form.attributes.get("method", "get").upper(), action.partition("#")[0], form.fields | pressed
