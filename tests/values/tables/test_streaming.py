import gzip
import io

import pytest

from pushahead.people.files.addresses import read_addresses, read_audience
from pushahead.values.errors import Invalid
from pushahead.values.tables import unpacking
from tests.support.product import tokens


def table(rows, end="\n"):
    return end.join(["Exported on Monday", "", "note,token", *rows, ""])


def outcome(read):
    try:
        return read()
    except Invalid as error:
        return error.errors


ADDRESSES = tokens(400)
ROWS = [f"x,{address}" for address in ADDRESSES]
FILES = {
    "a plain list": "\n".join(ADDRESSES).encode(),
    "titles and CRLF": table(ROWS, "\r\n").encode("utf-8-sig"),
    "CR alone": table(ROWS, "\r").encode(),
    "UTF-16": table(ROWS).encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + table(ROWS)).encode("utf-16-be"),
    "line breaks in cells": table(f'"a\n""b""\n{"c" * 200}\n",{address}' for address in ADDRESSES).encode(),
    "stray quotes": table(
        f'5" {row}' if n % 3 else f'"{"a" * 200}\nb"{row[1:]}' for n, row in enumerate(ROWS)
    ).encode(),
    "a long run without addresses": table([*["x,"] * 9_000, *ROWS, *["x,"] * 9_000]).encode(),
    "no addresses": table(["x,"] * 9_000).encode(),
    "a bad row": table([*ROWS, "", "x,bad token", *ROWS], "\r\n").encode(),
    "a bad row after line breaks": table([*[f'"a\nb",{it}' for it in ADDRESSES], "x,y,z"]).encode(),
    "a quote never closed": table([*ROWS, '"x', *ROWS]).encode(),
    "a bad byte": table(ROWS).encode("utf-8-sig") + b"\xff",
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_read_in_small_blocks_reads_as_it_would_whole(name, monkeypatch):
    whole = outcome(lambda: read_addresses(FILES[name], "token"))
    monkeypatch.setattr(unpacking, "BLOCK_BYTES", 301)
    for body in (FILES[name], gzip.compress(FILES[name])):
        reading = read_audience(io.BytesIO(body), "token")
        assert outcome(lambda reading=reading: [entry.value for entry in reading.entries()]) == whole
    assert (whole == ADDRESSES) != name.startswith(("a bad", "no ", "a quote"))
