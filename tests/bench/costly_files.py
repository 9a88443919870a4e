"""The files that cost the reader most: packed ones, workbooks, JSON, exports and users."""

import gzip
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import openpyxl

from tests.support.product import tokens

DEVICES, USERS, UPLOAD = "POST /v1/devices", "POST /v1/users", "POST /v1/audiences"
KEEP_ONE, KEEP_ALL = f"{UPLOAD}?keep=a0", f"{UPLOAD}?keep={','.join(f'a{n}' for n in range(100))}"
SHEET, STYLES = "xl/worksheets/sheet1.xml", "xl/styles.xml"


def packed(text):
    return gzip.compress(text.encode(), 1)


def table(header, row, count):
    """`row` has {} where its number goes."""
    return header + "\n" + "".join(row.replace("{}", str(n)) + "\n" for n in range(count))


def columns(shape, count):
    return "".join("," + shape.format(n) for n in range(count))


def ndjson(records):
    return "\n".join(json.dumps(it, separators=(",", ":")) for it in records)


def workbook(part, before, xml):
    """One with the header "token", and with `xml` put into a part."""
    book, plain, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["token"])
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            text = source.read(name).decode()
            archive.writestr(name, text.replace(before, xml + before) if name == part else text)
    return changed.getvalue()


def sheet(rows):
    return workbook(SHEET, "</sheetData>", "".join(f"<row>{row}</row>" for row in rows))


def cell(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def users(**fields):
    return {"users": [{"user_id": f"u{n}", **fields} for n in range(10_000)]}


def named(count, value):
    return {f"a{n}": value for n in range(count)}


def wide(first, name, value, width, rows=10_000):
    return table(first + columns(name, width), "ok-{}" + f",{value}" * width, rows)


def export(tags):
    """OneSignal's, with three years of dates as a spreadsheet saves them."""
    quoted = json.dumps(tags, separators=(",", ":")).replace('"', '""')
    header = "identifier,device_type,invalid_identifier,last_active,tags"
    times = (datetime(2026, 1, 1, tzinfo=UTC) - timedelta(minutes=157 * n) for n in range(10_000))
    return "\n".join([header, *(f'ok-{n},1,f,{at:%m/%d/%Y %H:%M},"{quoted}"' for n, at in enumerate(times))])


def with_attributes(count):
    return sheet(["<c " + " ".join(f'a{n:x}=""' for n in range(10_000)) + "/>"] * (count // 10_000))


def records(count, **fields):
    return ndjson({"token": f"ok-{n}", **fields} for n in range(count))


def bomb():
    return gzip.compress(bytes(10**7)) * 2_000


FILE_CASES = [
    *(("gzip that unpacks to 20 GB", route, 413, bomb) for route in (UPLOAD, DEVICES, USERS)),
    ("gzip of 1.5 million empty members", UPLOAD, 413, lambda: gzip.compress(b"") * 1_490_000),
    ("gzip with a name of 30 MB", UPLOAD, 422, lambda: b"\x1f\x8b\x08\x08" + b"a" * 29_900_000),
    ("gzip of 30 MB of tokens", UPLOAD, 201, lambda: packed("\n".join(tokens(182_000)))),
    ("a workbook that unpacks to 300 MB", UPLOAD, 413, lambda: sheet([" " * 300_000_000])),
    ("a workbook of 120,000 tokens", UPLOAD, 201, lambda: sheet(map(cell, tokens(120_000)))),
    ("a workbook of 480,000 empty cells", DEVICES, 422, lambda: sheet(["<c/>" * 16_000] * 30)),
    ("a workbook with cells in its last column", DEVICES, 413, lambda: sheet(['<c r="XFD2"/>'] * 200_000)),
    ("a workbook with 99,000 styles", USERS, 422, lambda: workbook(STYLES, "</cellXfs>", "<xf/>" * 99_000)),
    ("a workbook with 2.5 million XML attributes", UPLOAD, 413, lambda: with_attributes(2_500_000)),
    ("a workbook with 740,000 XML attributes", UPLOAD, 422, lambda: with_attributes(740_000)),
    ("a workbook with one text of 29 MB", USERS, 413, lambda: sheet([cell("🎉" + "a" * 29_000_000)])),
    ("299,000 records of NDJSON", UPLOAD, 201, lambda: records(299_000, **named(4, 1))),
    ("NDJSON with 10 million empty arrays", UPLOAD, 201, lambda: records(33, a=[[]] * 300_000)),
    ("NDJSON with 2.2 million nulls", UPLOAD, 201, lambda: records(40, **named(54_000, None))),
    ("1.4 million opt-outs", UPLOAD, 201, lambda: table("token,opted_out", "ok-{},1", 1_390_000)),
    ("1.4 million rows of an export", UPLOAD, 201, lambda: table("ChannelType,Address", "GCM,ok-{}", 1_390_000)),
    ("1.4 million rows with a kept column", KEEP_ONE, 413, lambda: wide("token", "a{}", "ab", 1, 1_390_000)),
    ("250,000 rows with a kept column", KEEP_ONE, 201, lambda: wide("token", "a{}", "x" * 100, 1, 250_000)),
    ("14,000 rows with 100 kept columns", KEEP_ALL, 201, lambda: wide("token", "a{}", "x" * 20, 100, 14_000)),
    ("an export with 30 tags a row", DEVICES, 200, lambda: export(named(30, "x" * 84))),
    ("an export with 100 odd tags a row", DEVICES, 200, lambda: export(named(100, [[1]]))),
    ("10,000 rows of 30 attributes", DEVICES, 200, lambda: wide("token", "attributes.a{}", "x" * 97, 30)),
    ("10,000 rows with ids", DEVICES, 200, lambda: table("token,device_id,user_id", "ok-{},d{},u{}", 10_000)),
    ("10,000 users with 100 attributes each", USERS, 200, lambda: users(attributes=named(100, "x" * 20))),
    ("10,000 users with a list of 590", USERS, 413, lambda: users(attributes={"a": ["ab"] * 590})),
    ("10,000 rows of 30 attributes", USERS, 200, lambda: wide("user_id", "a{}", "x" * 97, 30)),
    ("10,000 rows of 30 refusals", USERS, 200, lambda: wide("user_id", "categories.c{}", "0", 30)),
    ("10,000 rows of 100 attributes", USERS, 413, lambda: wide("user_id", "a{}", "x" * 28, 100)),
    ("10,000 rows of 990 attributes", USERS, 422, lambda: wide("user_id", "a{}", "ab", 990)),
    ("NDJSON with lists of 580", USERS, 413, lambda: ndjson(users(a=["ab"] * 580)["users"])),
]
