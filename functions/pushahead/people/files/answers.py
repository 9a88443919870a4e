"""The memory that lets a no in one row outweigh a yes in another."""

from hashlib import blake2b
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3


class Answers:
    """What earlier rows said, by any name. It spills to a temporary file, so memory doesn't grow with the rows."""

    def __init__(self) -> None:
        self._database: sqlite3.Connection | None = None

    def get(self, name: str) -> bool | None:
        if self._database is None:
            return None
        found = self._database.execute("SELECT yes FROM answers WHERE name = ?", (_hash(name),)).fetchone()
        return bool(found[0]) if found else None

    def put(self, name: str, yes: bool) -> None:
        if self._database is None:
            import sqlite3

            self._database = sqlite3.connect("")
            self._database.execute("CREATE TABLE answers (name BLOB PRIMARY KEY, yes) WITHOUT ROWID")
        self._database.execute("REPLACE INTO answers VALUES (?, ?)", (_hash(name), yes))

    def settle(self, name: str, yes: bool) -> tuple[bool, bool]:
        """The answer that holds, and whether rows disagree."""
        earlier = self.get(name)
        if earlier is None or earlier > yes:
            self.put(name, yes)
        return yes and earlier is not False, earlier not in (None, yes)

    def settle_categories(self, owner: str, choices: dict[str, bool | None]) -> dict[str, bool | None]:
        """One look-up serves all of a row's categories, unless its owner has turned one off."""
        has_refused = self.get(f"categories of {owner}") is False
        settled = dict(choices)
        for name, yes in choices.items():
            key = f"category {name.casefold()} of {owner}"
            if yes is False:
                self.put(key, False)
            elif has_refused and self.get(key) is False:
                settled[name] = False
        if False in choices.values():
            self.put(f"categories of {owner}", False)
        return settled

    def close(self) -> None:
        if self._database:
            self._database.close()


def _hash(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=12).digest()
