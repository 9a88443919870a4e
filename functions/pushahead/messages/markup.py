"""Finds HTML in the texts that a device shows as they are."""

import re

from pushahead.messages.parts import APS, NOTIFICATIONS, part
from pushahead.values.errors import ApiWarning, Json
from pushahead.values.explanations import explain
from pushahead.values.json_values import excerpt

_ELEMENTS = (
    "a|b|i|u|s|p|br|hr|em|strong|span|div|img|h[1-6]|ul|ol|li|font|small|big|sub|sup|del|ins|mark|code|pre|"
    "blockquote|figure|table|tr|td|script|style|iframe|html|body"
)
# Only what prose never holds: "a<b and c>d" and "<Sale>" are not markup.
_MARKUP = re.compile(
    rf"</[a-z][a-z0-9]*>|<({_ELEMENTS})\s*/?>|<[a-z][a-z0-9]*\s+[a-z-]+=[^<>]*>|<!--|<!\[CDATA\["
    r"|&#\d+;|&#x[0-9a-f]+;|&(?P<entity>[a-z][a-z0-9]{1,31};)",
    re.IGNORECASE,
)
_SHOWN = ("title", "subtitle", "body", "ticker", "alert", "titleLocArgs", "bodyLocArgs", "loc-args", "title-loc-args")
_PLACES = (*NOTIFICATIONS, APS, (*APS, "alert"))
_MOST_NAMED = 5


def markup_warnings(message: Json, locales: Json | None) -> list[ApiWarning]:
    """One warning for them all. `data` is the app's own business, so it is not looked at."""
    holders = {".".join(("message", *path)): part(message, *path) for path in _PLACES}
    holders |= {f"locales.{locale}": text for locale, text in (locales or {}).items()}
    found = {
        f"{place}.{key}": markup
        for place, holder in holders.items()
        for key in _SHOWN
        if (markup := _markup_in(holder.get(key)))
    }
    if not found:
        return []
    text = explain(
        "html_in_text",
        "There is HTML, such as {example}, in {fields}{more}. Devices show it as it is written, so strip the tags and "
        "decode the entities.",
        example=excerpt(next(iter(found.values()))),
        fields=list(found)[:_MOST_NAMED],
        more=" and more" if len(found) > _MOST_NAMED else "",
    )
    return [ApiWarning(code="html_in_text", message=text)]


def _markup_in(value: object) -> str | None:
    for text in value if isinstance(value, list) else [value]:
        for match in _MARKUP.finditer(text if isinstance(text, str) else ""):
            if not match["entity"] or _is_entity(match["entity"]):
                return match[0]
    return None


def _is_entity(name: str) -> bool:
    from html.entities import html5  # Only a text that seems to have one pays for this import.

    return name in html5
