"""Finds the addresses in a plain list, or the column that holds them in a table."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from pushahead.values.addresses import AddressKind
from pushahead.values.errors import Invalid
from pushahead.values.explanations import explain, joined
from pushahead.values.tables.address_cells import address_problem, heading_kind, listed, resembles
from pushahead.values.tables.rows import Row, bad_row, column_key

# An APNs token has 64 characters and an FCM token more. Short text above one that long is a title or a header.
_REAL_TOKEN_LENGTH = 64
_FID_LENGTH = 22
_LONGEST_TITLES = 200_000  # Characters, as above a header.
_FCM_ONLY = re.compile("fcm|gcm|firebase|reg|登録")
# Headers that suggest the wrong column was exported, or are too vague to tell.
_OTHER_HEADING = re.compile(
    r"(?:user|customer|member|account|device|player|instance|push|subscriber|recipient|uu|u)?(?:id|name|key)s?"
    r"|(?:user|customer|member|device|recipient|subscriber|email|mail|phone|value|column)s?|column1|emailaddress"
)
_WORD = re.compile(r"[A-Za-z][A-Za-z_.:]{2,39}")


def names_addresses(name: str) -> bool:
    # Exported results call the column "address".
    return heading_kind(name) is not None or name.lower() in ("address", "addresses")


def address_position(header: Row, kind: AddressKind) -> int:
    kinds = {name: heading_kind(name) for name in header.filled}
    names = [name for name in header.filled if kinds[name] == kind]
    if not names and kind == "apns_token":
        # Apple says "token" and "device token" too.
        names = [name for name in header.filled if kinds[name] == "token" and not _FCM_ONLY.search(column_key(name))]
    if not names:
        for name, other in kinds.items():
            if other:
                problem = f'the column "{name}" holds {other}s, but the audience is of {kind}s: '
                fix = explain("choose_kind", "upload with kind={kind}s", kind=other)
                raise Invalid("body", joined(problem, fix, f', or rename the column "{kind}"'))
        names = [name for name in header.filled if names_addresses(name)]
    fix = joined("name the right one ", _by_naming(kind))
    if not names:
        raise Invalid("body", joined("found no address column: ", fix), row=header.number)
    if len(names) > 1:
        raise Invalid("body", joined(f"more than one column could hold the addresses ({listed(names)}): ", fix))
    return header.cells.index(names[0])


def _by_naming(kind: AddressKind) -> str:
    return explain("name_address_column", "with columns=HEADER:{kind}", kind=kind)


def plain_list(rows: Iterator[Row], kind: AddressKind, *, is_csv: bool) -> Iterator[tuple[int, str]]:
    head = list(islice(rows, 30))
    head = head[_title_count(head, _FID_LENGTH if kind == "fid" else _REAL_TOKEN_LENGTH) :]
    if head:
        fullest = max(head, key=lambda row: len(row.filled))
        is_table = sum(len(row.filled) > 1 for row in head) * 2 >= len(head)
        if is_table or _may_be_header(head, is_csv=is_csv):
            header = fullest if is_table else head[0]
            found = f"row {header.number} has {listed(header.filled)}"
            fix = joined("Send only addresses, one a line, or name their column ", _by_naming(kind))
            raise Invalid("body", joined(f"found no address column: {found}. ", fix), row=header.number)
    for row in chain(head, rows):
        cells = row.cells if len(row.cells) == 1 else row.filled
        if len(cells) > 1:
            raise bad_row(row.number, "has several values: without a header, put one address on a line")
        yield row.number, cells[0]


def _title_count(head: list[Row], real_length: int) -> int:
    """How many rows at the top are prose. With no header, we skip them only above a full-length address."""
    for count, row in enumerate(head):
        cell, *others = row.filled
        if not others and not address_problem(cell):
            above = " ".join(chain.from_iterable(title.filled for title in head[:count]))
            if len(above) > _LONGEST_TITLES:
                return 0
            holds_address = any(resembles(word, cell) or len(word) > len(cell) for word in above.split())
            # A spaced-out APNs token, as Apple's description of one prints it, is no title.
            is_hex = re.search(r"[0-9a-fA-F]{8} [0-9a-fA-F]{8}", above)
            return count if len(cell) >= real_length and not holds_address and not is_hex else 0
    return 0


def _may_be_header(head: list[Row], *, is_csv: bool) -> bool:
    first, *below = (row.filled[0] for row in head)
    if _OTHER_HEADING.fullmatch(column_key(first)):
        return True
    if address_problem(first):
        return False  # The caller refuses this row, with a more exact message.
    if below and min(map(len, below)) >= max(_FID_LENGTH, 2 * len(first)) and len(first) < _REAL_TOKEN_LENGTH:
        return True
    stands_out = not first.islower() and not any(map(_WORD.fullmatch, below))
    return bool(_WORD.fullmatch(first)) and (is_csv or (bool(below) and stands_out))
