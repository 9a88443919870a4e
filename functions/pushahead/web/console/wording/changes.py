"""An entry of the history, a line for each value that it changed."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from pushahead.project.history import CHOICES, ERASED_TEXT, TOO_LONG, Change, Difference
from pushahead.project.settings import Category
from pushahead.web.console.wording.amounts import duration, listed, quoted
from pushahead.web.console.wording.bookings import audience, category_terms, tidy_audience
from pushahead.web.console.wording.hooks import cms_title
from pushahead.web.console.wording.times import Times, in_words

_ACTIONS = {
    "rebooked": "Booked again",
    **{f"{it}_opted_in": f"{it.capitalize()} opted back in" for it in ("user", "device", "address")},
}
_IMPORTS = ("devices_imported", "users_imported")
_FIGURES = {
    "created": "new",
    "updated": "updated",
    "skipped": "skipped",
    "outdated": "out of date",
    "opted_out": "with an opt-out",
}
_NAMES = {
    "send_at": "time",
    "cron": "repeats",
    "run": "waiting run",
    "winner": "variant for the rest",
    "track": "count opens",
    "template": "fill in attributes",
    "paused": "all sending stopped",
    "max_per_second": "messages a second",
    "cms": "CMS",
    "as_draft": "hold each push as a draft",
    "on": "event",
    "after_seconds": "wait",
    "once": "only once for each user",
    "max_workers": "workers",
    "max_in_flight": "open requests",
}
# The keys under these are the user's own names, and say where a value is.
_PLACES = {"variants": "variant {}", "locales": "{}"}
_GROUPS = {"message", "notification", "delivery"}  # They add nothing to a value's name.

Path = tuple[str, ...]


class Line(NamedTuple):
    what: str
    before: str | None  # None if the line states a fact, and no change.
    after: str


def action_name(action: str) -> str:
    return _ACTIONS.get(action) or action.replace("_", " ").capitalize()


def change_lines(change: Change, times: Times) -> list[Line]:
    if change.action in _IMPORTS:
        counts = {words: it.after for name, words in _FIGURES.items() if (it := change.changes.get(name))}
        return [Line("Entries", None, ", ".join(f"{n:,} {words}" for words, n in counts.items() if n) or "none")]
    if change.action in CHOICES:
        return [Line(name.capitalize(), None, quoted(it.after)) for name, it in change.changes.items()]
    # Only an edit can change the status without its action saying so.
    shown = {name: it for name, it in sorted(change.changes.items()) if name != "status" or change.action == "edited"}
    if not change.hook:
        return _differences(shown, times)
    secret = [Line("Secret", None, "replaced")] if shown.pop("secret", None) else []
    return _differences({"as_draft" if name == "paused" else name: it for name, it in shown.items()}, times) + secret


def _differences(shown: dict[str, Difference], times: Times) -> list[Line]:
    return [
        Line(_label(path), _value(path, before, times), _value(path, after, times))
        for name, it in shown.items()
        for path, before, after in _leaves((name,), it.before, it.after)
    ]


def _leaves(path: Path, before: Any, after: Any) -> Iterator[tuple[Path, Any, Any]]:
    worded_whole = path in (("to",), ("segment",), ("traffic_plan",)) or path[:-1] == ("categories",)
    if worded_whole or not all(isinstance(it, dict | None) for it in (before, after)):
        yield path, before, after
        return
    before, after = before or {}, after or {}
    for key in before | after:
        if before.get(key) != after.get(key):
            yield from _leaves((*path, key), before.get(key), after.get(key))


def _label(path: Path) -> str:
    keys, words, places = list(path), list[str](), list[str]()
    while keys:
        key = keys.pop(0)
        if key in _PLACES and keys:
            places.append(_PLACES[key].format(keys.pop(0)))
        elif key in ("data", "categories") and keys:
            words.append(f"{'data' if key == 'data' else 'category'} {quoted(keys.pop(0))}")
        elif key not in _GROUPS or not keys:
            words.append(_NAMES.get(key) or key.removesuffix("_seconds").replace("_", " "))
    if places:
        words.append(f"({', '.join(places)})")
    text = " ".join(words)
    return text[:1].upper() + text[1:]


def _value(path: Path, value: Any, times: Times) -> str:
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    if value in (ERASED_TEXT, TOO_LONG):
        return str(value)
    match path:
        case ("to",):
            return audience(tidy_audience(value))
        case ("segment",):
            return audience({"segment": value})
        case ("unless",):
            return listed([quoted(name) for name in value], "or") if value else "none"
        case ("cms",):
            return cms_title(value)
        case ("send_at" | "until" | "run",):
            return times.full(datetime.fromisoformat(value))
        case ("categories", _):
            return quoted(category_terms(Category.model_validate(value)))
        case ("cron",):
            return in_words(value)
        case ("traffic_plan",):
            return ", then ".join(f"{step['max_per_second']:,}" for step in value["steps"]) + " a second"
    if isinstance(value, int):
        return duration(value) if path[-1].endswith("_seconds") else f"{value:,}"
    return quoted(value)
