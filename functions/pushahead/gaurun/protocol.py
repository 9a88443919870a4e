"""Gaurun's protocol: reads a batch as Gaurun did."""

import codecs
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pushahead.values.errors import ApiError, Json, Unreadable
from pushahead.values.inputs import WholeNumber, parse_object

# Distinct tokens in a batch. 30 MB holds fewer of the shortest real ones, which are Apple's.
MAX_TOKENS = 500_000
MAX_MENDED_BYTES = 3_000_000  # How much replacing bad UTF-8 may add. All that a batch can send is a seventh of this.
_LONGEST_NAME = 50
_BLOCK_BYTES = 1_000_000

_ESCAPE = re.compile(
    rb"\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<half>ud[89a-f][0-9a-f]{2})|\\(?:\\\\)*+)", re.I
)

Int64 = Annotated[WholeNumber, Field(ge=-(2**63), lt=2**63)]
Token = Annotated[str, BeforeValidator(lambda token: "" if token is None else token)]


class _GoStruct(BaseModel):
    """Read as Go reads JSON: names in any case, null as left out, unknown fields ignored, types exact."""

    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def _as_go_would(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        return _by_lower_name(data)


def _by_lower_name(data: Json) -> Json:
    return {name.lower(): value for name, value in data.items() if value is not None and len(name) <= _LONGEST_NAME}


class Pair(_GoStruct):
    key: str = ""
    val: str = ""


class Notification(_GoStruct):
    token: list[Token] = Field([], fail_fast=True)
    platform: Int64 = Field(0, description="1: iOS, straight to APNs. 2: Android, through FCM.")
    message: str = ""
    extend: list[Pair] = Field([], fail_fast=True)
    identifier: str = ""
    title: str = ""
    subtitle: str = ""
    category: str = ""
    sound: str = ""
    badge: Int64 = 0
    content_available: bool = False
    mutable_content: bool = False
    push_type: str = ""
    expiry: Int64 = 0
    collapse_key: str = ""
    priority: str = ""
    time_to_live: Int64 = 0


class Batch(_GoStruct):
    notifications: list[Notification] = Field([], fail_fast=True)


def read_batch(body: bytes, limit: int) -> Batch:
    if not body.strip():
        raise Unreadable("empty_body", "request body is empty")
    try:
        parsed = _by_lower_name(_parse(body))
        entries = parsed.get("notifications")
        count = len(entries) if isinstance(entries, list) else 0
        batch = Batch.model_validate(parsed) if count <= limit else None
    except (ApiError, ValidationError):
        raise Unreadable("malformed", "Request-body is malformed") from None
    if batch is None:
        raise Unreadable("over_limit", f"number of notifications({count}) over limit({limit})")
    if not batch.notifications:
        raise Unreadable("empty_batch", "empty notification")
    if (count := sum(len(set(entry.token)) for entry in batch.notifications)) > MAX_TOKENS:
        raise Unreadable("over_limit", f"number of tokens({count}) over limit({MAX_TOKENS})")
    return batch


def _parse(body: bytes) -> Json:
    """Reads bad UTF-8 and half an emoji as U+FFFD, as Go does, because Gaurun accepted carelessly cut text."""
    try:
        return parse_object(body)
    except Unreadable:
        # In blocks and in place, since the body as one text could take four times its size.
        blocks = (body[start : start + _BLOCK_BYTES] for start in range(0, len(body), _BLOCK_BYTES))
        mended = bytearray()
        for text in codecs.iterdecode(blocks, "utf-8", "replace"):
            mended += text.encode()
        if len(mended) > len(body) + MAX_MENDED_BYTES:
            raise
    for escape in _ESCAPE.finditer(mended):
        if escape.lastgroup:
            mended[escape.start() : escape.end()] = rb"\ufffd"
    return parse_object(bytes(mended))
