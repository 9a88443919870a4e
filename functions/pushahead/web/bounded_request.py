"""The request class of every function. Werkzeug parses a request, and this sets how large one may be."""

import re
from functools import cached_property
from typing import Any, cast

from flask import Request, request
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import RequestEntityTooLarge

from pushahead.values.errors import TooLarge, Unreadable

MAX_BODY_BYTES = 30_000_000
MAX_URL_BYTES = 100_000
MAX_FORM_FIELDS = 1_000
MAX_FORM_BYTES = 2_000_000  # Apart from pasted lists. The largest message and locales, indented, take about half.
MAX_LIST_LINES = 1_000_000
# A form comes back in a page, which holds several copies of each text. See `_page_bytes`.
MAX_PAGE_BYTES = 40_000_000
# Decoding one takes about 200 bytes of memory. The booking form is multipart, which has none.
MAX_URL_ESCAPES = 700_000

_ESCAPED_IN_A_PAGE = b"<>&\"'" + bytes(set(range(32)) - set(b"\t\n\r"))
_FORM_TOO_LARGE = f"The form is over {MAX_FORM_BYTES // 10**6} MB, not counting a pasted list."
_UPLOAD = "Upload a long list as an audience."


class BoundedRequest(Request):
    # The fields of this request's form that may hold a pasted list. Name them only once the caller is known.
    list_fields: tuple[str, ...] = ()
    takes_file = False  # Likewise: its form may hold a file as large as any body.

    def check_url(self) -> None:
        if len(self.path) + len(self.query_string) > MAX_URL_BYTES:
            raise TooLarge("too_large", f"The URL is over {MAX_URL_BYTES:,} characters.")

    def limit_body(self, most_bytes: int) -> None:
        """Werkzeug silently cuts a chunked body at its limit. So that is a byte above ours, for `get_data` to see."""
        self.max_content_length = most_bytes + 1

    def body_of_at_most(self, most_bytes: int, in_words: str) -> bytes:
        self.limit_body(most_bytes)
        try:
            return bytes(self.get_data(cache=False))
        except RequestEntityTooLarge:
            raise TooLarge("too_large", f"The body is over {in_words}.") from None

    def get_data(self, *arguments: Any, **options: Any) -> Any:
        body = super().get_data(*arguments, **options)
        if len(body) == self.max_content_length:
            raise RequestEntityTooLarge
        return body

    @property
    def form(self) -> ImmutableMultiDict[str, str]:
        return self._checked_form

    @cached_property
    def _checked_form(self) -> ImmutableMultiDict[str, str]:
        fields = self._parsed_fields()
        _check_fields(fields, self.list_fields)
        # A browser ends each line with CRLF.
        return ImmutableMultiDict((name, text.replace("\r\n", "\n").replace("\r", "\n")) for name, text in fields)

    def _parsed_fields(self) -> list[tuple[str, str]]:
        may_be_large = self.takes_file or bool(self.list_fields)
        self.limit_body(MAX_FORM_BYTES + (MAX_BODY_BYTES if may_be_large else 0))
        self.max_form_memory_size = self.max_content_length
        self.max_form_parts = MAX_FORM_FIELDS
        try:
            if self.mimetype == "application/x-www-form-urlencoded":
                _check_url_encoded(self.get_data())
            return list(super().form.items(multi=True))
        except RequestEntityTooLarge:
            if self.takes_file:  # Its page says that the file is too large.
                raise
            if may_be_large:
                what = f"over {MAX_BODY_BYTES // 10**6} MB or {MAX_FORM_FIELDS:,} fields"
                raise TooLarge("too_large", f"The form has {what}. {_UPLOAD}") from None
            raise TooLarge("too_large", _FORM_TOO_LARGE) from None


def bounded_request() -> BoundedRequest:
    return cast(BoundedRequest, request)


def _check_url_encoded(body: bytes) -> None:
    """Werkzeug limits only the length of such a form, which says little about the memory that parsing takes."""
    if body.count(b"&") >= MAX_FORM_FIELDS:
        raise TooLarge("too_large", f"The form has over {MAX_FORM_FIELDS:,} fields.")
    if body.count(b"%") > MAX_URL_ESCAPES:
        raise TooLarge("too_large", f"The form has over {MAX_URL_ESCAPES:,} escapes. Send it as multipart/form-data.")
    if len(body) > MAX_FORM_BYTES and not body.isascii():
        raise Unreadable("bad_request", "The form has text outside ASCII that is not escaped.")


def _check_fields(fields: list[tuple[str, str]], list_fields: tuple[str, ...]) -> None:
    ordinary = [(name, text) for name, text in fields if name not in list_fields]
    if sum(len(name.encode()) + len(text.encode()) for name, text in ordinary) > MAX_FORM_BYTES:
        raise TooLarge("too_large", _FORM_TOO_LARGE)
    if sum(text.count("\n") + text.count("\r") - text.count("\r\n") for _, text in fields) > MAX_LIST_LINES:
        raise TooLarge("too_large", f"The form has over {MAX_LIST_LINES:,} lines. {_UPLOAD}")
    if sum(_page_bytes(text) for _, text in fields) > MAX_PAGE_BYTES:
        raise TooLarge("too_large", f"The pasted list is too long for a page. {_UPLOAD}")


def _page_bytes(text: str) -> int:
    """The memory that it takes once escaped. Python stores every character of a text as wide as the widest."""
    encoded = text.encode()
    escaped = len(encoded) - len(encoded.translate(None, _ESCAPED_IN_A_PAGE))
    characters = len(text) + 5 * escaped
    if text.isascii():
        return characters
    return characters * (4 if re.search("[\U00010000-\U0010ffff]", text) else 2)
