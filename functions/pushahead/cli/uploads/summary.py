"""What an upload prints when it ends."""

from collections.abc import Iterable

from pushahead.cli.terminal import note, print_one
from pushahead.cli.uploads.checked_file import CheckedFile, in_flags
from pushahead.client._shapes import Json

WHY_LEFT_OUT = {
    "no_address": "with no address",
    "no_user_id": "with no user id",
    "opted_out": "opted out, unsubscribed or inactive",
    "other_channel": "of another kind, such as email, SMS, Web Push or another provider's token",
    "bad_address": "with an address that can't be right",
    "placeholder": 'with a word such as "undefined" in place of an address or id',
    "unclear_consent": "whose consent is neither a yes nor a no",
}


def summarise(file: CheckedFile, answer: Json, facts: Json, as_json: bool, api_warnings: Iterable[Json] = ()) -> None:
    """Prints the API's answer, or the facts about it, with how the file was read."""
    reading = file.reading
    encoding = None if reading.is_batch else reading.encoding
    warnings = [{"code": it.code, "message": in_flags(it.message)} for it in reading.warnings]
    codes = {it["code"] for it in warnings}
    found = {
        "export": reading.export,
        "columns": reading.columns,
        "encoding": encoding,
        "opted_out": file.opted_out,
        "left_out": dict(reading.left_out),
        "warnings": warnings + [it for it in api_warnings if it["code"] not in codes],
    }
    facts = facts | {
        "Opted out": f"{file.opted_out:,} of the rows, which get no pushes" if file.opted_out else None,
        "Left out": left_out(file),
        "Read as": reading.export and f"an export from {reading.export}",
        "Columns": ", ".join(f"{header}:{meaning}" for header, meaning in reading.columns.items()),
        "Encoding": encoding,
    }
    print_one(answer | {name: value for name, value in found.items() if value}, as_json, lambda _: facts)


def summarise_dry_run(file: CheckedFile, as_json: bool) -> None:
    summarise(file, {"count": file.count}, {"Would load": f"{file.count:,}"}, as_json)
    note("This was a dry run, so nothing was stored.")


def left_out(file: CheckedFile) -> str:
    counts = file.reading.left_out
    reasons = (f"{count:,} {WHY_LEFT_OUT.get(why, why.replace('_', ' '))}" for why, count in counts.most_common())
    return f"{counts.total():,} ({'; '.join(reasons)})" if counts else "0"
