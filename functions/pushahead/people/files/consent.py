"""The columns in which a file forbids a push, and the memory that lets a no in one row outweigh a yes in another."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial
from hashlib import blake2b
from typing import TYPE_CHECKING, Literal

from pushahead.people.files import cells
from pushahead.people.files.exports import Layout
from pushahead.values.errors import Invalid
from pushahead.values.tables.address_cells import shown
from pushahead.values.tables.rows import Row, column_key

if TYPE_CHECKING:
    import sqlite3

Verdict = Literal["opted_out", "unclear_consent"] | None

MAX_CONSENT_COLUMNS = 20
TWICE = "another row opts the same address out, so it stays opted out."
CATEGORY_TWICE = "another row turns the same category off, so it stays off."

_ABOUT = (
    "(?:is|has|push(?:es)?|notifications?|notify|marketing|user|device|token|app|fcm|flag|flg"
    "|プッシュ|通知|配信|フラグ)*"
)
_NO = (
    "opt(?:ed)?out|unsub(?:scribed?)?|inactive|disabled|blocked|deleted|deactivated|uninstalled|revoked|suppressed"
    "|muted|invalid|donot(?:contact|send|push|notify)|nopush|オプトアウト|停止|拒否|退会|無効"
)
_YES = (
    "opt(?:ed)?in|subscribed?|active|enabled?|consent(?:ed|given)?|allow(?:ed|s)?|permission(?:granted)?|valid"
    "|(?:accepts?|wants?|can|receives?)(?=push|notif|marketing)|オプトイン|許可|許諾|同意|有効"
)
_OPT_OUT = re.compile(f"{_ABOUT}(?:{_NO}){_ABOUT}")
_OPT_OUT_TIME = re.compile(f"{_ABOUT}(?:{_NO}){_ABOUT}(?:at|on|date|time|日|日時)")
_OPT_IN = re.compile(f"{_ABOUT}(?:{_YES}){_ABOUT}")
_STATUS = re.compile(f"{_ABOUT}(?:{_YES}|{_NO}|subscription|endpoint|authorization)?(?:status|state|ステータス|状態)")
_MAYBE_CONSENT = re.compile("opt(?:ed)?(?:in|out)|subscribe|consent|^categories.|オプト|許諾|同意|配信停止")
_OTHER_CHANNEL = re.compile("mail|sms|phone|newsletter|メール")
_SAYS_NO = re.compile(f"{_NO}|denied|declined|refused|not(?:subscribed|optedin)|neversubscribed|配信停止")
_SAYS_YES = re.compile(f"{_YES}|granted|authorized|provisional|accepted")
_NO_TIME = re.compile(r"[0\W]*|na[nt]?|none|false", re.IGNORECASE)


def _flag(forbidding: bool, cell: str) -> Verdict:
    answer = cells.BOOLEANS.get(unicodedata.normalize("NFKC", cell).casefold())
    if answer is not None:
        return "opted_out" if answer == forbidding else None
    return _status(cell) or (None if _SAYS_YES.fullmatch(column_key(cell)) else "unclear_consent")


def _opt_in(cell: str) -> Verdict:
    """Such a column may hold the date of the consent."""
    return None if re.match(r"[12]\d{3}[-/]\d", cell) else _flag(False, cell)


def _status(cell: str) -> Verdict:
    return "opted_out" if _SAYS_NO.fullmatch(column_key(cell)) else None


def _time(cell: str) -> Verdict:
    return None if _NO_TIME.fullmatch(cell) else "opted_out"


def _matching(pattern: str, cell: str) -> Verdict:
    word = unicodedata.normalize("NFKC", cell).rstrip(".")
    return "opted_out" if re.fullmatch(pattern, word or cell, re.IGNORECASE) else None


class Consent:
    """An empty cell forbids nothing."""

    def __init__(self, header: Row, layout: Layout | None) -> None:
        rules: dict[int | None, Callable[[str], Verdict]] = {}
        self.only_consent: set[int] = set()  # A status column may say other things too.
        self.doubtful: list[str] = []  # The names of columns that may be about consent, but that we can't read.
        for position, name in enumerate(header.cells):
            key = column_key(name)
            if _OPT_OUT.fullmatch(key):
                rules[position] = partial(_flag, True)
            elif _OPT_OUT_TIME.fullmatch(key):
                rules[position] = _time
            elif _OPT_IN.fullmatch(key):
                rules[position] = _opt_in
            if position in rules:
                self.only_consent.add(position)
            elif _STATUS.fullmatch(key):
                rules[position] = _opt_in if re.search("consent|optin", key) else _status
            elif _MAYBE_CONSENT.search(key) and not _OTHER_CHANNEL.search(key) and not layout:
                self.doubtful.append(shown(name))
        if layout:
            rules |= {layout.position(name): partial(_flag, True) for name in layout.export.opt_outs}
            rules |= {layout.position(name): partial(_matching, it) for name, it in layout.export.refusals.items()}
        # A column has few different values, and this runs for every row.
        self.rules = {at: lru_cache(maxsize=64)(rule) for at, rule in rules.items() if at is not None}
        if len(self.rules) > MAX_CONSENT_COLUMNS:
            raise Invalid("body", f"the header has over {MAX_CONSENT_COLUMNS} columns of consent", row=header.number)
        self._last = max(self.rules, default=-1)

    def verdict(self, row: Row) -> tuple[Verdict, int]:
        """And the position of the column that decides."""
        found: tuple[Verdict, int] = None, 0
        for position, rule in self.rules.items():
            if (cell := row.cell(position)) and (verdict := rule(cell)):
                if verdict == "opted_out":
                    return verdict, position
                found = verdict, position
        return found

    def may_have_slipped(self, row: Row) -> bool:
        """Rows often stop at their last value, but one that stops early on a yes or no has probably skipped a cell."""
        short = len(row.cells) <= self._last and len(row.cells) - 1 not in self.rules
        return short and row.cells[-1].casefold() in cells.BOOLEANS


def not_read(column: str) -> tuple[str, str]:
    """The warning about one of `Consent.doubtful`."""
    advice = "If it does, rename it to opted_out or subscribed"
    return "consent_not_read", f'The column "{column}" may forbid pushes, but stops none. {advice}.'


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

    def settle_categories(self, owner: str, choices: dict[str, bool | None]) -> tuple[dict[str, bool | None], bool]:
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
        return settled, settled != choices

    def close(self) -> None:
        if self._database:
            self._database.close()


def _hash(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=12).digest()
