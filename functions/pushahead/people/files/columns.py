"""What a caller says that a file's columns are, as in `push_address:token,MSG-push:subscribed,Notes:ignore`."""

from collections.abc import Callable

from pushahead.people.files.cells import MAX_NAMED_COLUMNS, nested_field
from pushahead.people.lenient import ADDRESS_FIELDS
from pushahead.values.errors import Invalid
from pushahead.values.explanations import explain
from pushahead.values.tables.address_cells import listed, shown
from pushahead.values.tables.rows import Row, column_key

CONSENT = ("subscribed", "unsubscribed")
DEVICE_FIELDS = (
    *ADDRESS_FIELDS,
    *("user_id", "device_id", "platform", "locale", "time_zone", "tags", "last_seen_at", "if_user_id", "attributes"),
)
_MEANINGS = (*DEVICE_FIELDS, *CONSENT, "attribute", "ignore")
_EXAMPLE = "push_address:token,Notes:ignore"


class Columns:
    """Names are matched as headers always are, without case, spacing or punctuation."""

    def __init__(self, text: str | None = None) -> None:
        self.meanings: dict[str, str] = {}  # By name, as it was given.
        pieces = list[str]()  # A name may hold commas and colons.
        if (text or "").count(",") > MAX_NAMED_COLUMNS:
            raise Invalid("columns", f"names over {MAX_NAMED_COLUMNS:,} columns")
        for piece in (text or "").split(","):
            pieces.append(piece)
            name, colon, word = ",".join(pieces).rpartition(":")
            if colon and (meaning := _meaning(word.strip())):
                if self.meanings.setdefault(name.strip(), meaning) != meaning:
                    raise Invalid("columns", f'gives "{shown(name)}" two meanings')
                pieces = []
        if rest := ",".join(pieces).strip(", "):
            words = ", ".join([*_MEANINGS, "attributes.NAME", "categories.NAME"])
            problem = f'"{rest[:60]}" must be a header, a colon and a meaning, as in {_EXAMPLE}'
            raise Invalid("columns", f"{problem}. The meanings are {words}")
        self._by_key = {column_key(name) or name: meaning for name, meaning in self.meanings.items()}

    def key_test(self, fields: tuple[str, ...], by_default: Callable[[str], object]) -> Callable[[str], object]:
        """Tells the header of a column with one of these fields, by which the table is found."""
        if not self.meanings:
            return by_default
        is_named = any(meaning in fields for meaning in self.meanings.values())

        def is_key(name: str) -> object:
            meaning = self.meanings.get(name) or self._by_key.get(column_key(name))
            return meaning in fields if meaning or is_named else by_default(name)

        return is_key

    def positions(self, header: Row) -> dict[int, str]:
        """A name that matches nothing is refused, since it may be a misspelt column of consent."""
        exact: dict[str, list[int]] = {}
        alike: dict[str, list[int]] = {}
        for position, name in enumerate(header.cells if self.meanings else ()):
            exact.setdefault(name, []).append(position)
            alike.setdefault(column_key(name) or name, []).append(position)
        found: dict[int, str] = {}
        for name, meaning in self.meanings.items():
            positions = exact.get(name) or alike.get(column_key(name))
            if not positions:
                others = f": it has {listed(header.filled)}" if header.filled else ", since it has no header"
                raise Invalid("columns", f'the file has no column "{shown(name)}"{others}')
            for position in positions:
                if found.setdefault(position, meaning) != meaning:
                    raise Invalid("columns", f'gives "{shown(name)}" two meanings')
        return found


def _meaning(word: str) -> str | None:
    lowered = "unsubscribed" if word.lower() == "opted_out" else word.lower()
    return lowered if lowered in _MEANINGS else nested_field(word)


def field_for(meaning: str, name: str) -> str:
    """The field that a column of this name fills."""
    if meaning != "attribute":
        return meaning
    field = nested_field(name)
    return field if field and field.startswith("attributes.") else f"attributes.{name}"


def meaning_of(field: str, name: str) -> str:
    return "attribute" if field == field_for("attribute", name) else field


def by_saying(name: str, *meanings: str) -> str:
    """Ends a message with how to give a column its meaning."""
    name = name if len(name) <= 60 else shown(name)
    return explain("name_column", "with columns={choices: or columns=}", choices=[f"{name}:{it}" for it in meanings])
