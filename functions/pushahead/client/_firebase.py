"""Takes a firebase-admin `messaging.Message` in place of a booking's `message`."""

import json
import sys
from collections.abc import Mapping
from copy import copy
from typing import Any

from pushahead.client._shapes import Json

# A Message's recipient, and the field of `to` that means the same.
_SOURCES = {"token": "tokens", "fid": "fids", "topic": "topic", "condition": "condition"}


def with_message(fields: Mapping[str, Any]) -> Json:
    """The fields, with each Message as the API takes it and the main one's recipient as `to`."""
    encoded = _with_own_message(fields)
    if isinstance(variants := fields.get("variants"), Mapping):
        encoded["variants"] = {name: _variant(name, patch) for name, patch in variants.items()}
    return encoded


def _variant(name: str, patch: object) -> object:
    if not isinstance(patch, Mapping):
        return patch
    encoded = _with_own_message(patch)
    if encoded.keys() != patch.keys():
        raise ValueError(f"The Message in variants.{name} has a recipient, but a variant can't choose its own")
    return encoded


def _with_own_message(fields: Mapping[str, Any]) -> Json:
    # Whoever has a Message has imported its module, so we never need to.
    messaging = sys.modules.get("firebase_admin.messaging")
    given = fields.get("message")
    if messaging is None or not isinstance(given, messaging.Message):
        return dict(fields)
    addressed = any(getattr(given, name, None) is not None for name in _SOURCES)
    if not addressed:
        given = copy(given)
        given.topic = "none"  # firebase-admin encodes no message that lacks a recipient.
    message = json.loads(str(given))  # Its text is the JSON that firebase-admin would send.
    name = next(name for name in _SOURCES if name in message)
    recipient, source = message.pop(name), _SOURCES[name]
    if not addressed:
        return {**fields, "message": message}
    own = {source: recipient if source == name else [recipient]}
    if fields.get("to") is not None and _normalized(fields["to"]) != own:
        raise ValueError(f"The Message has a {name} of its own, and `to` names other recipients. Give only one of them")
    return {**fields, "message": message, "to": own}


def _normalized(to: Mapping[str, Any]) -> Json:
    plain: Json = {name: list(it) if isinstance(it, tuple) else it for name, it in to.items() if it is not None}
    if isinstance(plain.get("topic"), str):
        plain["topic"] = plain["topic"].removeprefix("/topics/")
    return plain
