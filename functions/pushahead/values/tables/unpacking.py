"""A file's bytes, whether or not it is gzipped."""

import gzip
import io
import shutil
import zlib
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

from pushahead.values.errors import IN_PARTS, Invalid, TooLarge
from pushahead.values.explanations import joined

MAX_UNPACKED_BYTES = 30_000_000  # As for a request's body.
MAX_MEMBERS = 10_000  # Gzip files that were joined into one. Each takes time, even if it is empty.
BLOCK_BYTES = 256 * 1024
GZIP, ZIP = b"\x1f\x8b\x08", b"PK\x03\x04"


def too_large_unpacked() -> TooLarge:
    problem = f"The file unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. "
    return TooLarge("too_large", joined(problem, IN_PARTS, ", or use `pushahead upload`."))


class Unpacked:
    """Can be read many times, one pass at a time. `limited` applies the limits of a request."""

    def __init__(self, stream: IO[bytes], *, limited: bool) -> None:
        self.limited = limited
        stream = _seekable(stream)
        stream.seek(0)
        self.is_gzip = stream.read(len(GZIP)) == GZIP
        stream.seek(0)
        if limited and self.is_gzip:
            _check_members(stream)
        self.stream = gzip.open(stream) if self.is_gzip else stream  # noqa: SIM115 (its owner closes the stream)
        if limited:  # It fits in memory, so it is unpacked only once.
            self.stream = io.BytesIO(self.whole())
        self.start = next(self.blocks(), b"")

    def blocks(self) -> Iterator[bytes]:
        self.stream.seek(0)
        while block := self._read(BLOCK_BYTES):
            yield block

    def whole(self) -> bytes:
        self.stream.seek(0)
        content = self._read(MAX_UNPACKED_BYTES + 1)
        if len(content) > MAX_UNPACKED_BYTES:
            raise too_large_unpacked()
        return content

    def _read(self, size: int) -> bytes:
        try:
            return self.stream.read(size)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise Invalid("body", "the gzip file is damaged or cut short: fetch it again", "file_format") from None


def _check_members(stream: IO[bytes]) -> None:
    if stream.read().count(GZIP) > MAX_MEMBERS:
        raise TooLarge("too_large", f"The file joins over {MAX_MEMBERS:,} gzip files. Gzip it as one.")
    stream.seek(0)


def _seekable(stream: IO[bytes]) -> IO[bytes]:
    if stream.seekable():
        return stream
    copy = TemporaryFile()  # noqa: SIM115 (it lives as long as it is read)
    shutil.copyfileobj(stream, copy)
    return copy
