"""Turns an uploaded file into text, or says why it isn't text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from pushahead.values.errors import IN_PARTS, Invalid, TooLarge
from pushahead.values.explanations import explain, joined
from pushahead.values.tables.unpacking import GZIP, Unpacked

MAX_LINES = 3_000_000  # With the empty ones. Some exports put one after every row.
HEAD_CHARACTERS = 200_000  # What is looked at to learn a file's layout.
_SAMPLE_BYTES = 200_000  # The detector reads no more.

_SAVE_AS_CSV = "save the sheet as CSV UTF-8 and send that"
_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": f"this is an Excel workbook that is old (.xls) or has a password: {_SAVE_AS_CSV}",
    GZIP: "this file was gzipped twice: decompress it first",
    b"%PDF-": f"this is a PDF: {_SAVE_AS_CSV}",
}
_OTHER_FORMATS = {
    r"<(\?xml|!doctype|html|table)|\{\\rtf": "this is HTML, XML or rich text, not CSV or a plain list",
    r"--\S+\s+content-disposition:": "this is a multipart form: send the file itself as the body (curl --data-binary)",
}

# A byte-order mark outranks the declared charset, which is often just the client's default.
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# Files labelled with these names are really in Windows' supersets of them.
_SUPERSETS = {"shift_jis": "cp932", "windows-31j": "cp932", "x-sjis": "cp932", "iso8859-1": "cp1252"}
_NOT_CHARSETS = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7"}

SAY_WHICH = explain(
    "name_encoding",
    'save it as UTF-8, or name its encoding, as in "Content-Type: text/csv; charset=shift_jis" or windows-1252',
)
# What spreadsheets save in. Given rarer choices, the detector takes a few names for EBCDIC or a DOS code page, and
# given Windows-1250, it reads the Western "Muñoz" as "Muńoz".
_GUESSES = (
    *("utf-8", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949", "cp874"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "iso8859-9", "cp1255", "cp1256"),
)
# Blanks whatever can't be part of a word. In Asian encodings, a character's later bytes may be digits or letters.
_WORDS_ONLY = bytes(it if it >= 0x40 or chr(it).isdigit() else 0x20 for it in range(256)).replace(b"\x7f", b" ")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]")


class Text:
    """A file that is known to be text to its end. Every line ends in "\\n", whatever the file has."""

    def __init__(self, file: Unpacked, charset: str | None) -> None:
        for signature, problem in _SIGNATURES.items():
            if file.start.startswith(signature):
                raise Invalid("body", problem, "file_format")
        self._file = file
        self.limited = file.limited
        declared = marked_encoding(file.start) or (charset and _codec(charset))
        self.encoding = declared or _detected_encoding(file)
        self.is_guess = not declared and self.encoding != "utf-8"  # Other text is almost never valid UTF-8.
        self.head = ""
        self.opening = ""  # The head, from the first character that isn't blank.
        self._check_to_the_end()
        if not self.opening:
            raise Invalid("body", "the file is empty", "no_rows")
        for opening, problem in _OTHER_FORMATS.items():
            if re.match(opening, self.opening, re.IGNORECASE):
                raise Invalid("body", problem, "file_format")

    def blocks(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self.encoding)()
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        lines = 0
        held = ""  # DOS tools end a file with a Ctrl-Z. Only the next block shows whether one was the end.
        for block in chain(self._file.blocks(), [b""]):
            try:
                text = held + newlines.decode(decoder.decode(block, final=not block), final=not block)
            except UnicodeError as error:
                before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                lines += newlines.decode(before.decode(self.encoding, "replace"), final=True).count("\n")
                raise _misread(lines, f"is not valid {self.encoding}") from None
            lines += text.count("\n")
            # Pasting and joining files leave zero-width characters behind.
            text = text.replace("\ufeff", "").replace("\u200b", "")
            held = "\x1a" if text.endswith("\x1a") else ""
            yield text.removesuffix(held)

    def _check_to_the_end(self) -> None:
        lines = 0
        for text in self.blocks():
            if control := _CONTROL.search(text):
                what = "a NUL" if control[0] == "\0" else f"the control character U+{ord(control[0]):04X}"
                lines += text.count("\n", 0, control.start())
                raise _misread(lines, f"holds {what}, so the file is binary or in another encoding")
            lines += text.count("\n")
            if self.limited and lines > MAX_LINES:
                raise TooLarge("too_large", joined(f"The file has over {MAX_LINES:,} lines. ", IN_PARTS, "."))
            self.head += text[: HEAD_CHARACTERS - len(self.head)]
            if len(self.opening) < HEAD_CHARACTERS:
                self.opening = (self.opening + text).lstrip()


def marked_encoding(start: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), None)


def _misread(lines_before: int, problem: str) -> Invalid:
    row = lines_before + 1
    return Invalid("body", joined(f"row {row} {problem}: ", SAY_WHICH), "encoding", row)


def _codec(charset: str) -> str:
    with suppress(LookupError, ValueError):
        name = codecs.lookup(_SUPERSETS.get(charset.lower(), charset)).name
        if name not in _NOT_CHARSETS and "a".encode(name):  # Raises for codecs that aren't for text, such as base64.
            return _SUPERSETS.get(name, name)
    raise Invalid("body", joined(f"the charset {charset[:40]!r} is unknown: ", SAY_WHICH), "encoding")


def _detected_encoding(file: Unpacked) -> str:
    sample = _words_beyond_ascii(file)
    if not sample:
        return "utf-8"
    import chardet  # Slow to import, and most files are ASCII.

    guess = chardet.detect(sample, include_encodings=_GUESSES, prefer_superset=True, compat_names=False)["encoding"]
    return guess or "utf-8"  # It is binary, and reading it will say in which row.


def _words_beyond_ascii(file: Unpacked) -> bytes:
    """Only these say anything about the encoding. Among the tokens, the detector takes 配信停止 for Western text."""
    sample = unfinished = b""
    for block in chain(file.blocks(), [b" "]):
        text, _, unfinished = (unfinished + block.translate(_WORDS_ONLY)).rpartition(b" ")
        if len(unfinished) > _SAMPLE_BYTES:
            text += b" " + unfinished
            unfinished = b""
        if not text.isascii():
            # One a line, since Chinese with spaces looks like Korean.
            sample += b"".join(word + b"\r\n" for word in text.split() if not word.isascii())
        if len(sample) >= _SAMPLE_BYTES:
            break
    return sample
