"""The memory that lets a no in one row outweigh a yes in another."""

from hashlib import blake2b
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import sqlite3

CACHE_KILOBYTES = 16_000  # Most of a million names. Beyond that, a look-up may have to read and write the file.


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
        self._opened().execute("REPLACE INTO answers VALUES (?, ?)", (_hash(name), yes))

    def settle(self, name: str, yes: bool) -> tuple[bool, bool]:
        """The answer that holds, and whether rows disagree."""
        if self._opened().execute("INSERT OR IGNORE INTO answers VALUES (?, ?)", (_hash(name), int(yes))).rowcount:
            return yes, False
        earlier = self.get(name)
        if earlier and not yes:
            self.put(name, False)
        return bool(yes and earlier), earlier != yes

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

    def _opened(self) -> "sqlite3.Connection":
        if self._database is None:
            import sqlite3

            self._database = sqlite3.connect("")
            self._database.execute(f"PRAGMA cache_size = -{CACHE_KILOBYTES}")
            self._database.execute("CREATE TABLE answers (name BLOB PRIMARY KEY, yes) WITHOUT ROWID")
        return self._database


def _hash(name: str) -> bytearray:
    """sqlite3 binds this type at once, but looks for an adapter for bytes."""
    return bytearray(blake2b(name.encode(), digest_size=12).digest())
