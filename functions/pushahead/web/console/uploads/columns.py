"""The part of a review that shows how each of a file's columns was read, and offers the other ways."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pushahead.people.files.reading import Reading

CELLS_SHOWN = 3
MOST_COLUMNS = 200  # Each is a field, and a form has a limit on those.
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp932": "Japanese (Shift JIS)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "cp1253": "Greek",
    "cp1251": "Cyrillic",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
    "cp874": "Thai",
    "cp1258": "Vietnamese",
}
ADDRESSES = {"token": "FCM token", "fid": "Installation id", "apns_token": "APNs token"}
CONSENT = {"subscribed": "Consent: yes allows pushes", "unsubscribed": "Opt-out: yes forbids pushes"}


class Column(NamedTuple):
    header: str
    cells: list[str]  # From the first rows.
    options: dict[str, str]  # Labels, by what the form sends. The empty one leaves the column to the reader.
    chosen: str
    is_unclear: bool


def column_choices(reading: Reading[Any], chosen: Sequence[str], meanings: Mapping[str, str]) -> list[Column]:
    positions = {header: position for position, header in enumerate(reading.header) if header}
    rows, columns = reading.first_rows(CELLS_SHOWN), []
    # If there are too many, those that matter least make room.
    shown = set(sorted(positions, key=lambda it: reading.columns.get(it) in ("attribute", "ignore"))[:MOST_COLUMNS])
    for header in filter(shown.__contains__, positions):
        options = {f"{header}:{meaning}": label for meaning, label in meanings.items()}
        choice, read_as = next((it for it in chosen if it in options), ""), reading.columns.get(header)
        as_read = f"{meanings.get(read_as, read_as)} (as read)" if read_as else "Choose…"
        options = {"": "Work it out" if choice else as_read} | options
        cells = [row.cell(positions[header]) for row in rows]
        columns.append(Column(header, cells, options, choice, bool(reading.columns) and not read_as))
    return columns
