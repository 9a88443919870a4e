"""What a hook needs to know of a CMS: how it signs a call, and what the call says about an entry."""

import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pushahead.cms.versions import Version
from pushahead.values.errors import Json

Headers = Mapping[str, str]  # By their names in lower case.


class Call(NamedTuple):
    """A webhook, as it arrived."""

    path: str  # With its query, if it has one.
    headers: Headers
    body: bytes
    received_at: datetime


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A post, as of one save."""

    id: str  # The same through every edit.
    version: Version
    is_published: bool  # Or scheduled.
    # When it first went live, or will. No edit changes this. None if the call doesn't say.
    published_at: datetime | None = None
    # For a call with no `published_at`. An entry that is older than its hook may have been published long ago.
    created_at: datetime | None = None
    fields: Json = field(default_factory=dict)  # As the CMS sent them. Templates call this `entry`.
    # These four are plain text, and empty where the entry has none.
    title: str = ""
    summary: str = ""
    url: str = ""
    image: str = ""


class Ignored(Exception):
    """The call says nothing about whether an entry is published. The text tells an admin why."""


class Cms(NamedTuple):
    title: str
    is_signed: Callable[[Call, str], bool]  # With this secret.
    # Raises Ignored, or Invalid for a body that it can't read. A sample to test with comes with no headers.
    read: Callable[[Headers, Json], Entry]
    sample: Callable[[datetime], Json]  # The body of a call about an entry that is first published at that moment.
    steps: tuple[str, ...]  # What an admin does in the CMS, given the hook's URL and secret.


def hmac_of(secret: str, signed: bytes) -> bytes:
    return hmac.digest(secret.encode(), signed, "sha256")


def matches(given: str, expected: str) -> bool:
    """In constant time, whatever characters a stranger has sent."""
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
