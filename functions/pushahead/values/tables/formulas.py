"""Keeps a spreadsheet from running a cell of ours as a formula, in a way that reading the file undoes."""

import re

# A spreadsheet that splits on semicolons or tabs overlooks the quotes in a comma-separated row, so for it a cell can
# also start in the middle of one of ours.
_CELL_START = r"(?<![^;\t\r\n])"
# Japanese Excel reads the full-width signs too. Counting apostrophes in lets a value's own survive the round trip.
_FORMULA = "(?=[ \"']*+[-=+@\uff0d\uff1d\uff0b\uff20])"
_ARMED, _DISARMED = re.compile(_CELL_START + _FORMULA), re.compile(f"{_CELL_START}'{_FORMULA}")


def disarmed(cell: str) -> str:
    return _ARMED.sub("'", cell)


def has_disarmed(cells: list[str]) -> bool:
    return _DISARMED.search("\n".join(cells)) is not None


def as_before_disarming(cell: str) -> str:
    return _DISARMED.sub("", cell)
