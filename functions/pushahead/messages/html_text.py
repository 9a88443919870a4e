"""HTML as the plain text that a reader would see."""

import re
from html.parser import HTMLParser

MOST_READ = 500_000  # Characters of HTML. The parser takes about a second for the slowest million.
MOST_KEPT = 16_000  # Several times what a push can hold.
_PIECE = 50_000
_UNSEEN = frozenset({"script", "style", "template"})
_INLINE = [
    "a",
    "abbr",
    "b",
    "bdi",
    "cite",
    "code",
    "del",
    "em",
    "font",
    "i",
    "ins",
    "kbd",
    "mark",
    "q",
    "rb",
    "ruby",
    "s",
    "small",
    "span",
    "strong",
    "sub",
    "sup",
    "time",
    "u",
    "wbr",
]
_NO_CHARACTER = re.compile(r"&#\d{20,};?")  # Python refuses to read a very long number.
_SPACES = re.compile(r"[ \t\n\f\r\xa0]+")  # Not the ideographic space, which Japanese titles use on purpose.


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self._unseen: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif tag not in _INLINE:
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = None
        elif tag not in _INLINE:
            self.handle_data(" ")

    def handle_data(self, data: str) -> None:
        if not self._unseen and len(self.text) < MOST_KEPT:
            self.text += _SPACES.sub(" ", data).removeprefix(" " if self.text.endswith(" ") else "")

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """A browser takes `<![` for a comment, where some Pythons raise."""
        return self.parse_bogus_comment(i)


def plain_text(html: str) -> str:
    """Tags go and entities are decoded. Paragraphs are joined by a space."""
    parser = _Text()
    # The last tag makes it give up the text that it holds back. Closing it would be slow after many unclosed tags.
    source = _NO_CHARACTER.sub("", html[:MOST_READ]) + "<br>"
    for start in range(0, len(source), _PIECE):
        if len(parser.text) < MOST_KEPT:
            parser.feed(source[start : start + _PIECE])
    return parser.text[:MOST_KEPT].strip()
