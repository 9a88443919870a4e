"""How to tell an address in a file from the headers, titles and totals around it."""

import re
from collections.abc import Iterable

from pushahead.values.addresses import MAX_ADDRESS_LENGTH, AddressKind, masked
from pushahead.values.placeholders import is_placeholder_address
from pushahead.values.tables.rows import Row, bad_row, column_key

_QUALIFIERS = "(?:fcm|gcm|firebase|device|push|registration|notification|messaging|デバイス|端末|プッシュ|通知|登録|用)"
_TOKEN = "(?:tokens?|トークン)"
_HEADINGS: dict[AddressKind, re.Pattern[str]] = {
    "token": re.compile(rf"{_QUALIFIERS}*(?:{_TOKEN}(?:fcm)?|reg(?:istration)?ids?|登録id)"),
    "fid": re.compile(r"(?:firebase|fcm)?(?:fids?|installations?ids?|インストールid)"),
    "apns_token": re.compile(rf"(?:apns?|apple){_QUALIFIERS}*{_TOKEN}|{_QUALIFIERS}*{_TOKEN}apns"),
}
_ANY_HEADING = re.compile("|".join(heading.pattern for heading in _HEADINGS.values()))
_LONGEST_HEADING = 60

# Addresses are opaque, but no provider's holds a space, a quote, a separator, markup or anything outside ASCII.
_ADDRESS = re.compile(r"""[^\x00- "'`,;|<>\x7f-\U0010ffff]+""")
# Nearly every real address, for speed: no heading, total or placeholder has a digit.
_SURELY_AN_ADDRESS = re.compile(rf"(?=\D*+\d)[\w:-]{{1,{MAX_ADDRESS_LENGTH}}}+", re.ASCII)
_SPREADSHEET_DAMAGE = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+|#(?:N/A|[A-Z/0]+[!?]|#+)")
_TOTALS = frozenset({"total", "totals", "subtotal", "sum", "count"})


def heading_kind(name: str) -> AddressKind | None:
    """The kind of address that a column of this name holds, if any."""
    # This runs for every address in a file, so a cheap test rules most of them out first.
    lowered = name.lower()
    if len(name) > _LONGEST_HEADING or (name.isascii() and "token" not in lowered and "id" not in lowered):
        return None
    key = column_key(name)
    if not _ANY_HEADING.fullmatch(key):
        return None
    return next((kind for kind, heading in _HEADINGS.items() if heading.fullmatch(key)), None)


def damage(cell: str) -> str | None:
    """What a spreadsheet did to an id, if it shows."""
    if not _SPREADSHEET_DAMAGE.fullmatch(cell):
        return None
    if cell.startswith("#"):
        return "is a spreadsheet's error value: mend the formula and export again"
    return "is a number that a spreadsheet has rounded, like 1.23E+11: format the column as text and export again"


def is_total(cell: str) -> bool:
    return cell.lower().rstrip(":") in _TOTALS


def address_problem(cell: str) -> str | None:
    """Why a cell can't be an address, without quoting it."""
    if _SURELY_AN_ADDRESS.fullmatch(cell):
        return None
    if len(cell) > MAX_ADDRESS_LENGTH:
        return f"has {len(cell):,} characters, and an address has at most {MAX_ADDRESS_LENGTH:,}"
    if problem := damage(cell):
        return problem
    if is_placeholder_address(cell):
        return "stands for a missing value"
    if "*" in cell:
        return "has asterisks, so it is masked or marked up: give the whole address and nothing else"
    if not _ADDRESS.fullmatch(cell) or cell.startswith("#"):
        return "looks like a title, a note or several values: addresses are ASCII, with no spaces, quotes or separators"
    if len(cell) <= _LONGEST_HEADING:
        if is_total(cell):
            return "looks like a total, not an address: remove the row"
        if heading_kind(cell):
            return "looks like a second header, not an address: send each table as a file of its own"
    return None


def list_problem(heading: str, cell: str) -> str | None:
    """For a cell that should hold one address. Some exports have a row for each user, with all of their tokens."""
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    return f'has a list in "{shown(heading)}": give each address a row of its own'


def resembles(cell: str, address: str) -> bool:
    """Whether a cell could be an address of the same sort as this one."""
    is_word = re.fullmatch(r"[A-Z][a-z]{2,}:?", cell)
    return not is_word and abs(len(cell) - len(address)) <= len(address) // 4 + 1 and not address_problem(cell)


def check_titles(titles: Iterable[Row], position: int, address: str) -> None:
    """Refuses to pass over rows above the header that hold something like the first address below it."""
    for row in titles:
        if position < len(row.cells) and resembles(row.cells[position], address):
            raise bad_row(row.number, "is above the header but may hold an address: move the header up or remove it")


def shown(name: str) -> str:
    """A column's or field's name for a message, masked if it may be an address (as when a header is missing)."""
    is_name = len(name) <= 40 and re.fullmatch(r"[^\d:]{2,}\d?", name) and not re.search(r"[\w-]{22}|-\d", name)
    return name if is_name or heading_kind(name) else masked(name)


def listed(names: list[str]) -> str:
    return ", ".join(f'"{shown(name)}"' for name in names[:20]) + (", …" if len(names) > 20 else "")
