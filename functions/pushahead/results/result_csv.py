"""Results as CSV that a spreadsheet won't run."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime

from pydantic_core import to_json

from pushahead.model.outcomes import Result

COLUMNS = ("address", "outcome", "reason", "attempts", "user_id")
ALL_COLUMNS = (*COLUMNS, "dead", "reservation_id", "sent_at", "variant", "opened")
FORMULA_STARTS = tuple("=+-@\t\r\n\uff1d\uff0b\uff0d\uff20")  # Japanese Excel reads the full-width ones too.


def result_csv(results: Iterable[Result], *, header: bool = True, all_columns: bool = False) -> str:
    text, columns = io.StringIO(), ALL_COLUMNS if all_columns else COLUMNS
    writer = csv.writer(text)
    writer.writerows([columns] if header else [])
    writer.writerows([_as_text(getattr(result, column)) for column in columns] for result in results)
    return text.getvalue()


def _as_text(cell: object) -> object:
    if isinstance(cell, bool | datetime):
        return to_json(cell).decode().strip('"')  # Spelt as in the JSON results.
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
