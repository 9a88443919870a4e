"""What a hook's form would make of an entry: its CMS's sample, or a webhook's body that the admin has pasted."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from pushahead.cms.hooks.dry_run import DryRun, dry_run
from pushahead.cms.hooks.records import Hook
from pushahead.cms.vendors import VENDORS
from pushahead.cms.vendors.entries import Entry, Ignored
from pushahead.cms.vendors.fields import read_body
from pushahead.values.errors import ApiError, Json
from pushahead.web.console.hooks.approval import approval_note
from pushahead.web.routing import cloud

FIELDS_SHOWN = 150
DEEPEST_SHOWN = 6


class Preview(NamedTuple):
    run: DryRun
    message: Json  # Filled in, even for an entry that fails the hook's condition.
    fields: list[tuple[str, str]]  # Each as a template names it, with its value.
    approval_note: str | None = None


def preview(hook: Hook, pasted: str) -> Preview:
    cms = VENDORS[hook.cms]
    try:
        body = read_body(pasted.encode()) if pasted.strip() else cms.sample(cloud().clock.now())
        entry = cms.read({}, body)
    except Ignored as why:
        return Preview(DryRun(action="ignored", detail=str(why)), {}, [])
    except ApiError as error:
        return Preview(DryRun(action="failed", detail=str(error)), {}, [])
    run = dry_run(hook, {}, body, cloud())
    filled = dry_run(hook.but(only_if=None), {}, body, cloud()) if hook.only_if and not run.booking else run
    return Preview(
        run, (filled.booking or {}).get("message", {}), list(islice(_fields(entry), FIELDS_SHOWN)), approval_note(hook)
    )


def _fields(entry: Entry) -> Iterator[tuple[str, str]]:
    yield from (("title", entry.title), ("summary", entry.summary), ("url", entry.url), ("image", entry.image))
    yield from _leaves("entry", entry.fields, DEEPEST_SHOWN)


def _leaves(name: str, value: object, depth: int) -> Iterator[tuple[str, str]]:
    """The first of a list of objects stands for the rest."""
    if isinstance(value, dict):
        for key, inner in value.items() if depth else ():
            yield from _leaves(name + _step(key), inner, depth - 1)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from _leaves(f"{name}[0]", value[0], depth)
    else:
        yield name, ", ".join(map(_printed, value if isinstance(value, list) else [value]))


def _printed(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _step(key: str) -> str:
    return f".{key}" if re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) else f"[{json.dumps(key, ensure_ascii=False)}]"
