"""A file that would cost a request too much is a 413, and the command line has no such limits."""

import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pushahead.people.files import addresses, imports
from pushahead.people.files.devices import read_devices
from pushahead.people.files.exports import is_other_channel
from pushahead.people.files.users import read_users
from pushahead.values.addresses import IS_USUAL, address_warning, canonical_address
from pushahead.values.errors import TooLarge
from pushahead.values.tables.address_cells import address_problem


def test_kept_columns_limit_a_requests_rows(monkeypatch):
    monkeypatch.setattr(addresses, "MAX_KEPT_CELLS", 12)
    file = b"token,name\nok-1,a\nok-2,b\nok-3,c"
    with pytest.raises(TooLarge, match="the most is 2 rows"):
        addresses.read_address_list(file, "token", keep=["name"])
    assert len(addresses.read_audience(io.BytesIO(file), "token", keep=["name"]).entries()) == 3


def test_attributes_and_the_items_of_lists_limit_a_requests_file(monkeypatch):
    monkeypatch.setattr(imports, "MAX_VALUES", 3)
    file = b'{"user_id": "ann", "teams": ["a", "b", "c"]}\n{"user_id": "bo", "plan": "gold"}'
    with pytest.raises(TooLarge, match="in parts"):
        read_users(io.BytesIO(file), limited=True).entries()
    assert len(read_users(io.BytesIO(file)).entries()) == 2


def test_an_export_keeps_the_sound_tags_beside_odd_ones():
    tags = '{"a": {"b": 1}, "plan": "gold", "": 1, "c": [[1]], "d": NaN, "e": 1e999}'
    reading = read_devices(io.BytesIO(f"identifier\tdevice_type\tsession_count\ttags\nok-1\t1\t1\t{tags}".encode()))
    assert [it.value.attributes for it in reading] == [{"plan": "gold"}]
    assert [it.code for it in reading.warnings] == ["value_left_out"]


@given(st.from_regex(r"(0x|arn:aws|APA91)?([0-9a-fA-F-]{64}|[\da-z:_-]{0,70})", fullmatch=True))
@example("00000000-0000-0000-0000-000000000000")
@example("0x" + "AB-12" * 16)
@example("arn:aws:sns:1")
@example("f1:APA91" + "b" * 70)
def test_the_quick_test_of_an_address_passes_nothing_that_the_full_one_would_stop(address):
    for kind, is_usual in IS_USUAL.items():
        if is_usual(address):
            assert canonical_address(kind, address) == address
            assert not (address_problem(address) or address_warning(kind, address) or is_other_channel(address))
