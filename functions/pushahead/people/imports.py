"""An import may be out of date. It adds and updates, but undoes nothing that a person or their app has said since."""

from collections.abc import Mapping

from pushahead.people.attributes import choices_except, names_turned_off, turned_off
from pushahead.people.lenient import LenientInput
from pushahead.values.errors import Json
from pushahead.values.warnings import ValueWarning

OUTDATED = "outdated_entry"
NO_STANDS = ValueWarning(OUTDATED, "", "would lift an opt-out or turn a category back on, which an import never does.")
OTHER_USER = ValueWarning(
    OUTDATED, "", "is for someone else than the phone's present user, so only a refusal was taken from it."
)
OLD_ADDRESS = ValueWarning(
    OUTDATED, "", "has an address that is dead, was erased or has been replaced. An import doesn't bring one back."
)


def is_outdated(entry: LenientInput) -> bool:
    return any(warning.code == OUTDATED for warning in entry.warnings)


def importable(
    changes: Json, entry: LenientInput, said_no: bool, categories: Mapping[str, bool], attributes: Json
) -> Json:
    """The changes that an import may make to someone who has these choices and attributes."""
    kept = {name: value for name, value in changes.items() if name != "opted_out" or value}
    choices, off = changes.get("categories", {}), names_turned_off(categories)
    if choices:
        kept["categories"] = choices_except(choices, off) | turned_off(choices)
    if (said_no and changes.get("opted_out") is False) or len(kept.get("categories", ())) < len(choices):
        entry.warn(NO_STANDS)
    if attributes and changes.get("attributes"):
        # A spreadsheet's headers change case from one export to the next.
        stored = {name.casefold(): name for name in attributes if name not in changes["attributes"]}
        kept["attributes"] = {
            name if name in attributes else stored.get(name.casefold(), name): value
            for name, value in changes["attributes"].items()
        }
    return kept


def opt_outs_in(changes: Json) -> Json:
    """A no is safe to take from any entry, however old."""
    opt_outs = {"opted_out": changes.get("opted_out"), "categories": turned_off(changes.get("categories"))}
    return {name: value for name, value in opt_outs.items() if value}
