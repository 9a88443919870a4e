"""Finds the record that a caller's id stands for, and checks that it is as they last saw it."""

import re
from typing import TypeVar

from pushahead.cloud.context import Cloud
from pushahead.cloud.records import ID_PATTERN, Record
from pushahead.values.errors import NotFound, Stale

R = TypeVar("R", bound=Record)


def require(kind: type[R], id: str, cloud: Cloud) -> R:
    if re.fullmatch(ID_PATTERN, id) and (record := cloud.store.get(kind, id)):
        return record
    raise NotFound("not_found", f"There is no {kind.__name__.lower()} with that id.")


def check_revision(revision: int, if_match: frozenset[str] | None) -> None:
    if if_match is not None and not if_match & {"*", str(revision)}:
        raise Stale("stale_revision", f"If-Match does not match the current revision, {revision}. Read it again.")
