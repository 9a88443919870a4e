"""Files after a spreadsheet, an editor or a chat window has had them."""

import gzip
import io
import json

import pytest

from pushahead.people.files.addresses import read_addresses
from pushahead.people.files.devices import read_devices
from pushahead.people.files.users import read_users
from pushahead.values.errors import Invalid

RECORDS = [{"token": "ok-1", "user_id": "ann"}, {"token": "ok-2", "user_id": "bo"}]
ARRAY, LINES = json.dumps(RECORDS, indent=1), "\n".join(map(json.dumps, RECORDS))
READERS = [
    lambda body: read_addresses(body, "token"),
    lambda body: read_devices(io.BytesIO(body)).entries(),
    lambda body: read_devices(io.BytesIO(body), is_json=True).entries(),
    lambda body: read_users(io.BytesIO(body)).entries(),
]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"// exported\r\n{ARRAY}", "text above the JSON in row 2"),
        (f"\ufeff#export\n\n/*all*/\n{LINES}", "text above the JSON in row 4"),
        (f"```json\n{json.dumps({'devices': RECORDS})}\n```", "text above the JSON in row 2"),
        (f"Waiting on job 7 ... DONE\n{ARRAY}", "text above the JSON in row 2"),
        (f"{LINES}\n-- 2 rows", "row 3 .* a comment"),
        (ARRAY.replace('"ann"', '"ann" // staff'), "row 4 .* a comment"),
        (ARRAY.replace("}\n]", "},\n]"), "row 9 .* the comma after the last item"),
    ],
)
def test_what_is_no_part_of_json_is_named(text, cause):
    for read in READERS:
        with pytest.raises(Invalid, match=cause):
            read(text.encode())


def test_json_in_a_list_or_a_cell_is_not_taken_for_a_file_of_json():
    assert read_addresses(b'tags\ttoken\n["vip"]\tok-1', "token") == ["ok-1"]
    with pytest.raises(Invalid, match="row 2 looks like"):
        read_addresses(b'ok-1\n{"endpoint":"x"}', "token")


def test_a_code_fence_around_a_table_is_passed_over():
    body = b"```csv\nuser_id,token\nann,ok-1\n```\n"
    assert read_addresses(body, "token") == ["ok-1"]
    assert [it.value.address for it in read_devices(io.BytesIO(body))] == ["ok-1"]


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        (["23/01/2026", "1/3/26", "23.01.2026 9:05", "23-Jan-26"], ["date_unclear"]),
        (["2026/1/23", "2026年1月23日", "23 Jan 2026", "Jan 23, 2026"], []),
        (["1.23457E+11", "1,23E+11", "1,200"], ["number_unclear"]),
        (["2026-01-23", "2026-01-23T09:05:00Z", "17.2.1", "2024.1.3", "1.2E+03", "1/2", "May"], []),
    ],
)
def test_an_attribute_that_a_spreadsheet_respelt_is_kept_with_a_warning(cells, codes):
    for cell in cells:
        reading = read_users(io.BytesIO(f"user_id\tvalue\nann\t{cell}".encode()))
        assert [it.value.attributes for it in reading] == [{"value": cell}]
        assert [it.code for it in reading.warnings] == codes, cell


def test_an_export_says_why_a_value_is_left_out():
    rows = "GCM,ok-1,\uff2e\uff2f\uff2e\uff25,1/2/2026 3:04\nGCM,ok-2,None.,2/1/2026\nGCM,ok-3,.,1/23/2026"
    reading = read_devices(io.BytesIO(f"ChannelType,Address,OptOut,EffectiveDate\n{rows}".encode()))
    found = [(it.value.opted_out, it.value.last_seen_at and it.value.last_seen_at.day) for it in reading]
    assert found == [(None, None), (None, None), (True, 23)]
    [warning] = reading.warnings
    assert warning.message.startswith("Row 2 and 1 more: last_seen_at: is incomplete or could be read two ways")


def test_gzip_files_may_be_joined_or_padded_but_not_damaged():
    first, second = gzip.compress(b"token\nok-1\n"), gzip.compress(b"ok-2\n")
    assert read_addresses(first + bytes(300_000) + second + bytes(9), "token") == ["ok-1", "ok-2"]
    for damaged in (first + second[:-1], first + b"ok-2", first[:-8] + bytes(8)):
        with pytest.raises(Invalid, match="damaged or cut short"):
            read_addresses(damaged, "token")


def test_json_values_are_read_as_they_were_written():
    digits = "7" * 5_000
    file = f'{{"user_id": 123456789012345678901234567890, "version": 1.10, "score": NaN, "n": {digits}}}\n'
    [entry] = read_users(io.BytesIO(file.encode()), columns="n:ignore")
    assert (entry.value.user_id, entry.value.attributes) == ("123456789012345678901234567890", {"version": "1.10"})
    with pytest.raises(Invalid, match="row 1 holds half of a surrogate pair"):
        read_users(io.BytesIO(rb'{"user_id": "ann", "name": "Ann \ud83d"}')).entries()


@pytest.mark.parametrize(
    "cell", ["1/23/2026 15:04", "23.01.2026 15:04:00", "23 Jan 2026 15:04", "1/23/2026 3:04 PM", "2026/1/23 15:04"]
)
def test_a_time_is_read_as_spreadsheets_save_it(cell):
    [entry] = read_devices(io.BytesIO(f"token,last_seen_at\nok-1,{cell}".encode()))
    assert entry.value.last_seen_at.isoformat() == "2026-01-23T15:04:00+00:00"
