import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pushahead.people.files.addresses import read_addresses
from pushahead.values.errors import Invalid
from tests.support.problems import field_errors_of

REAL = [f"dQw4w9WgXcQ7Rt2mZp0aB{n}:APA91b{'Hk3_x-9Qz0' * 13}abcd" for n in range(3)]


def read(body, kind="token", **options):
    return read_addresses(body.encode() if isinstance(body, str) else body, kind, **options)


def complaint(body, kind="token", **options):
    (error,) = field_errors_of(read, body, kind, **options)
    assert error.field == "body"
    return error.message


@pytest.mark.parametrize("is_csv", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "ok-1\nok-2",
        "\ufeff ok-1 \r\n\r\n\tok-2\u00a0\r\n\x1a",
        "ok-1\rok-2\r",
        '"ok-1",\n,\n"ok-2",\n',
        "token\nok-1\nok-2\n",
        "name,FCM Token\nAnn,ok-1\nBob,ok-2\n",
        "name;registration_id\nSmith, Ann;ok-1\n;;\nBob;ok-2\n",
        "DeviceToken\tname\nok-1\tAnn\nok-2\n",
        " id | push token \n----+-----\n 1 | ok-1\n 2 | ok-2\n",
        "sep=;\r\nname;token\r\na,b,c,d;ok-1\r\ne,f,g,h;ok-2\r\n",
        "会員,ＦＣＭトークン\n山田,ok-1\n田中,ok-2\n",
        "Tokens,\nExported,2026-12-01\n\nname,token\nAnn,ok-1\nBob,ok-2\n",
        "Recipients\ntoken\nok-1\nok-2\n",
        "name,token\nAnn,ok-1\n\ufeffName,Token\nBob,ok-2\n",
        'note , token\n"two\nlines, ""quoted""" , "ok-1" \nx,="ok-2"\n',
        "name,token\nAnn,ok-1,\nBob,ok-2,\n",
        "name,token,\nAnn,ok-1\nBob,ok-2\n",
        "name,token\nAnn,ok-1\nCy,\nDi,NULL\nBob,ok-2\n",
        ",token,type\n0,ok-1,token\n1,ok-2,other\n",
        "token,type\nok-1,token\nok-2,token\n",
        "address,outcome\nok-1,failed\nok-2,skipped\n",
        '["ok-1", "ok-2"]',
        '{\n "tokens": ["ok-1", "ok-2"]\n}',
        '{"token": "ok-1"}\r\n\r\n{"name": "Cy"}\n{"token": "ok-2", "name": null}',
    ],
)
def test_the_same_addresses_come_out_however_the_file_was_saved(text, is_csv):
    assert read(text, is_csv=is_csv) == ["ok-1", "ok-2"]


def test_order_and_repeats_are_kept():
    assert read("b\na\nb\n") == ["b", "a", "b"]


def test_an_address_that_mentions_tokens_is_not_a_header():
    assert read("dead-token\ntoken-1\n") == ["dead-token", "token-1"]


def test_the_apostrophe_that_disarms_a_formula_is_dropped():
    assert read("address,outcome\n'-abc,failed\n") == ["-abc"]


@pytest.mark.parametrize("title", ["Spring sale list", "春のセール", "# exported today", "Report for,March 2027\n"])
def test_a_title_above_a_plain_list_of_real_tokens_is_passed_over(title):
    assert read("\n".join([title, *REAL])) == REAL


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Spring sale\nok-1\nok-2", "row 1 looks like a title"),
        (f"{REAL[0]} {REAL[1]}\n{REAL[2]}", "row 1 looks like a title, a note or several values"),
        ("user_id\n17\n18", 'no address column: row 1 has "user_id"'),
        ("Targets\nok-1\nok-2", 'no address column: row 1 has "Targets"'),
        ("\n".join(["spring_2027", *REAL]), "no address column"),
        ("name,city\nAnn,Kobe", 'no address column: row 1 has "name", "city"'),
        ("ok-1,ios\nok-2,web", "no address column"),
        ("ok-1\nok-2\nok-3,ios", "row 3 has several values"),
        ("ok-1\nok-2\ntoken\nok-3", "row 1 is above the header"),
        ("token\nok-1\nfid\nok-2", "row 3 looks like a second header"),
        ("token,n\nok-1,1\nTotal,1", "row 3 looks like a total"),
        ("token,name\nok-1;Ann", "row 2 looks like"),
        ("```text\nok-1\n```", "row 1 looks like"),
        ("token\n1.23E+11", "row 2 is a number that a spreadsheet has rounded"),
        ("token\n#N/A", "row 2 is a spreadsheet's error value"),
    ],
)
def test_a_header_title_or_row_is_never_taken_for_an_address(text, cause):
    assert cause in complaint(text)


def test_a_declared_csv_does_not_start_with_a_bare_word():
    assert read("target\nok-1") == ["target", "ok-1"]
    assert '"target"' in complaint("target\nok-1", is_csv=True)


@pytest.mark.parametrize("row", ["Smith, Bob,ok-2,x", "Smith, Bob,ok-2,", "ok-2,x"])
def test_a_row_that_would_shift_the_column_is_refused_by_its_number(row):
    assert complaint(f"Our list\n\nname,token,note\nAnn,ok-1,\n{row}\n").startswith("row 5 doesn't have the header's")


def test_an_unclosed_quote_does_not_swallow_the_rows_below():
    assert "row 2 has a quote that is never closed" in complaint('token,name\nok-1,"Ann\nok-2,Bob\n')


@pytest.mark.parametrize(("kind", "address"), [("token", "t-1"), ("fid", "f-1"), ("apns_token", "a-1")])
def test_the_kind_picks_among_address_columns(kind, address):
    assert read("token,Installation ID,APNs token\nt-1,f-1,a-1", kind) == [address]


def test_a_device_token_may_be_apples():
    assert read("device_token\na-1", "apns_token") == ["a-1"]


@pytest.mark.parametrize(
    ("header", "kind", "fix"),
    [
        ("fid", "token", "kind=fids"),
        ("apns_token", "token", "kind=apns_tokens"),
        ("FCM token", "apns_token", "=tokens"),
    ],
)
def test_a_column_of_another_kind_is_refused_with_the_fix(header, kind, fix):
    assert fix in complaint(f"{header}\nok-1", kind)


def test_two_columns_that_could_be_the_one_are_both_named():
    message = complaint("token,registration_id\na,b")
    assert "more than one column" in message and '"token", "registration_id"' in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
def test_a_japanese_header_is_found_in_any_usual_encoding(encoding):
    assert read("名前,トークン\n山田,ok-1\n".encode(encoding)) == ["ok-1"]


def test_a_declared_charset_is_honoured_unless_the_file_is_marked():
    assert read("ok-1\n".encode("utf-16-le"), charset="UTF-16LE") == ["ok-1"]
    assert read("ok-1\n".encode("utf-16"), charset="utf-8") == ["ok-1"]
    assert "not valid utf-8" in complaint("トークン\na".encode("cp932"), charset="utf-8")


@pytest.mark.parametrize("charset", ["klingon", "base64", "unicode_escape", "undefined", "a\0"])
def test_an_unknown_charset_is_refused(charset):
    assert "is unknown" in complaint("ok-1", charset=charset)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty"),
        (b",,\n,,\n", "empty"),
        (b"token\n", "no addresses"),
        (b"PK\x03\x04\x14\x00", ".xlsx"),
        (gzip.compress(b"ok-1", mtime=0)[:-5], "gzip file is damaged"),
        (b'["ok-1"', "JSON"),
        (b'{\n "names": ["ok-1"]\n}', "JSON"),
        (b"--xyz\r\nContent-Disposition: form-data\r\n\r\nok-1", "multipart"),
        (b"ok-1\nok\x002", "row 2 holds a NUL"),
        (b"ok-1\rok\x002", "row 2 holds a NUL"),
        (bytes(range(256)), "binary"),
        pytest.param(b"a" * 4097, "at most 4,096", id="long"),
        pytest.param(b"a" * 200_000, "row 1 has a cell of over", id="huge"),
    ],
)
def test_what_is_not_a_list_is_refused_for_what_it_is(body, cause):
    assert cause in complaint(body)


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
def test_an_error_gives_its_code_and_place_as_data(body, expected):
    with pytest.raises(Invalid) as caught:
        read_addresses(body, "token")
    assert [(error.code, error.row, error.column) for error in caught.value.errors] == [expected]


def test_the_longest_address_is_accepted():
    assert read("a" * 4096) == ["a" * 4096]


@pytest.mark.parametrize("address", [REAL[0], "ok-1", "cAbCdEfGhIjKlMnOpQrStU"])
@pytest.mark.parametrize("layout", ["{0},ios", "token\n{0},ios", "{0}\ntoken\n{0}", "token\n{0} x"])
def test_no_message_holds_a_whole_address(layout, address):
    assert address not in complaint(layout.format(address))


@pytest.mark.slow
def test_a_full_size_body_is_read_whole():
    tokens = [f"{n:06}{REAL[0][6:]}" for n in range(180_000)]
    assert read("\n".join(tokens)) == tokens


PIECES = [
    b"token",
    b"fid",
    b"ok-1",
    b"sep=",
    b"\xff\xfe",
    b"\x83\x67",
    b"\xe9",
    *(bytes([c]) for c in b",;\t|\"' \r\n="),
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.binary() | st.lists(st.sampled_from(PIECES), max_size=30).map(b"".join), st.booleans())
def test_any_bytes_give_addresses_or_an_error(body, is_csv):
    try:
        addresses = read(body, is_csv=is_csv)
    except Invalid:
        return
    assert addresses
    assert all(address and address == address.strip() and address != "token" for address in addresses)
