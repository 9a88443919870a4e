"""A small file must not be able to take a function's memory or time."""

import gzip
import io
import json
import struct
import tracemalloc

import pytest

from pushahead.people.files.addresses import read_addresses, read_audience
from pushahead.values.errors import Invalid, TooLarge
from tests.bench.costly_files import SHEET, cell, sheet, with_attributes


def understated(workbook):
    """The archive's directory says that the sheet has 100 bytes."""
    size_at = workbook.rindex(SHEET.encode()) - 22
    return workbook[:size_at] + struct.pack("<I", 100) + workbook[size_at + 4 :]


TOO_LARGE = {
    "a gzip bomb": (lambda: gzip.compress(b"a" * 1_000_000) * 3_000, "unpacks to over 30 MB"),
    "empty gzip files, joined": (lambda: gzip.compress(b"") * 10_001, "joins over 10,000"),
    "a workbook bomb": (lambda: sheet([" " * 31_000_000]), "unpacks to over 30 MB"),
    "a workbook bomb that hides its size": (lambda: understated(sheet([" " * 31_000_000])), "unpacks to over 30 MB"),
    "a huge cell": (lambda: sheet([cell("a" * 1_000_000)]), "a cell of over 1 MB"),
    "cells in the last column": (lambda: sheet(['<c r="XFD2"/>'] * 200), "too many cells"),
    "XML attributes": (lambda: with_attributes(800_000), "too many cells"),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_file_that_unpacks_to_too_much_is_refused(name):
    make, cause = TOO_LARGE[name]
    with pytest.raises(TooLarge, match=cause):
        read_addresses(make(), "token")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        pytest.param("[" * 200_000, "nested too deeply", id="arrays"),
        pytest.param('{"a":' * 9 + "1" + "}" * 9, "nested over 8 deep", id="objects"),
        pytest.param(f'"{"a" * 2_000_000}"', "a record has over 1,000,000 characters", id="text"),
    ],
)
def test_a_json_record_past_a_limit_is_refused_by_its_row(value, cause):
    with pytest.raises(Invalid, match=f"row 2 .*{cause}"):
        read_addresses(f'{{"token": "ok-1"}}\n{{"token": "ok-2", "a": {value}}}'.encode(), "token")


@pytest.mark.parametrize(
    "save", [lambda rows: "token,note\n" + "".join(f"{it['token']},{it['note']}\n" for it in rows), json.dumps]
)
def test_the_command_line_does_not_hold_a_file_in_memory(save):
    file = io.BytesIO(gzip.compress(save([{"token": "ok-1", "note": "1" * 20_000}] * 1_000).encode(), 1))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_audience(file, "token", columns="note:ignore")) == 1_000
        assert tracemalloc.get_traced_memory()[1] < 10_000_000  # The file has 20 MB.
    finally:
        tracemalloc.stop()
