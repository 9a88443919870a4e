import pytest

from pushahead.people.files.addresses import read_addresses
from pushahead.values.errors import Invalid


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"token\n", ("no_rows", None, None)),
        (b"%PDF-1.7", ("file_format", None, None)),
        (b"\xef\xbb\xbftoken\r\nok-1\r\n\xff", ("encoding", 3, None)),
        ("token\nok-1\n".encode("utf-16") + b"x", ("encoding", 3, None)),
        (b"name,token\n\nAnn,#N/A", ("invalid", 3, 2)),
    ],
)
def test_a_fault_gives_its_code_and_place_as_data(body, expected):
    with pytest.raises(Invalid) as caught:
        read_addresses(body, "token")
    assert [(fault.code, fault.row, fault.column) for fault in caught.value.errors] == [expected]
