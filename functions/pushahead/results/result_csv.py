"""Results as CSV that a spreadsheet won't run."""

import csv
import io
from collections.abc import Iterable

from pydantic_core import to_json

from pushahead.reservations.outcomes import Result
from pushahead.values.tables.formulas import disarmed

COLUMNS = ("address", "outcome", "reason", "attempts", "user_id")
ALL_COLUMNS = (*COLUMNS, "dead", "reservation_id", "sent_at", "variant", "opened")


def result_csv(results: Iterable[Result], *, header: bool = True, all_columns: bool = False) -> str:
    text, columns = io.StringIO(), ALL_COLUMNS if all_columns else COLUMNS
    plain, quoting = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_ALL)
    plain.writerows([columns] if header else [])
    for result in results:
        cells = [_as_text(getattr(result, column)) for column in columns]
        # A spreadsheet may split on these as well as on commas.
        (quoting if any(";" in cell or "\t" in cell for cell in cells) else plain).writerow(cells)
    return text.getvalue()


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return disarmed(cell)
    return "" if cell is None else to_json(cell).decode().strip('"')  # Spelt as in the JSON results.
