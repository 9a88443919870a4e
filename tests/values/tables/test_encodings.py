import io
import os
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pushahead.people.files.addresses import read_address_list
from pushahead.values.tables import unpacking
from pushahead.values.tables.decoding import Text
from tests.support.product import tokens

NAMES = {
    "cp932": "山田太郎 佐藤花子 髙橋一郎 鈴木さくら",
    "gb18030": "张伟 王芳 李娜 刘洋 陈静",
    "cp949": "김민준 이서연 박지훈",
    "cp1251": "Иван Мария Сергей",
    "cp1252": "Müller José Françoise Muñoz",
    "cp1254": "Ayşe Çağlar Gökhan Işıl Şükrü",  # noqa: RUF001
}


def read(names, encoding, above=0, **options):
    cells = [""] * above + names
    rows = "".join(f"{token},{name}\n" for token, name in zip(tokens(len(cells)), cells, strict=True))
    file = read_address_list(f"token,name\n{rows}".encode(encoding), "token", keep=["name"], **options)
    warnings = [it.code for it in file.reading.warnings]
    return [it["name"] for it in file.rows.values() if it["name"]], file.reading.encoding, warnings


@pytest.mark.parametrize("encoding", NAMES)
def test_names_are_read_and_the_guess_is_shown(encoding):
    names = NAMES[encoding].split()
    assert read(names, encoding) == (names, encoding, ["encoding_guessed"])


def test_one_japanese_word_below_thousands_of_tokens_is_not_garbled():
    assert read(["東京"], "cp932", above=4_000)[0] == ["東京"]


@pytest.mark.parametrize(
    "text", ["token,配信停止\nok-1,1", "token,配信状況\nok-1,停止", "token,状態\nok-1,配信停止", "token,通知\nok-1,0"]
)
def test_a_no_in_shift_jis_is_not_lost_to_the_guess(text):
    assert read_address_list(text.encode("cp932"), "token").refused == ["ok-1"]


@pytest.mark.parametrize(
    ("name", "encoding", "charset"),
    [
        ("€5", "cp1252", "ISO-8859-1"),
        ("Michał", "cp1250", "windows-1250"),
        ("男", "cp932", "sjis"),
        ("髙橋①", "cp932", "Shift_JIS"),
    ],
)
def test_a_named_charset_settles_it_and_takes_in_what_windows_added(name, encoding, charset):
    assert read([name], encoding, charset=charset) == ([name], encoding, [])


@pytest.mark.parametrize(("encoding", "shown"), [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-16")])
def test_unicode_needs_no_guess(encoding, shown):
    assert read(["é", "会員", "🎉★"], encoding) == (["é", "会員", "🎉★"], shown, [])


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=("Cc", "Cs"), exclude_characters="\ufeff\u200b")))
@example('<meta charset="shift_jis">é')
@example("~{<:Ky~} +AGEAYgBj- é")
@example("é" + "a" * 199_997 + "é")
def test_valid_utf_8_is_never_garbled(cell):
    text = f"token,name\nok-1,{cell}\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(unpacking, "BLOCK_BYTES", 19 if len(cell) < 1_000 else 1_001)  # So that characters are cut.
        assert "".join(Text(unpacking.Unpacked(io.BytesIO(text.encode()), limited=True), None).blocks()) == text


def test_an_ascii_file_does_not_load_the_detector():
    script = """
import io, sys
from pushahead.values.tables import decoding, unpacking
assert decoding.Text(unpacking.Unpacked(io.BytesIO(b"token"), limited=True), None).encoding == "utf-8"
assert "chardet" not in sys.modules
"""
    subprocess.run(
        [sys.executable, "-c", script], check=True, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
