"""What a header or a cell says about consent, taken alone. No list is complete, so "unclear" is one of the answers."""

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache

from pushahead.people.files.cells import BOOLEANS
from pushahead.values.tables.rows import column_key, column_words


class Header(Enum):
    OPT_OUT = auto()  # opted_out: true forbids a push.
    OPT_OUT_TIME = auto()  # unsubscribed_at
    OPT_IN = auto()  # push_enabled: false forbids one.
    SWITCH = auto()  # notifications: like OPT_IN, unless its cells show that it is something else.
    SUGGESTIVE = auto()  # hide_notifications: about consent, but true could mean either.
    STATUS = auto()  # Member status: about consent if its cells are.
    ELSEWHERE = auto()  # email_opt_out: about consent to something else.
    SILENT = auto()


class Cell(Enum):
    NO = auto()  # Unsubscribed: it needs no header.
    YES = auto()
    OFF = auto()  # Inactive: a no, but only in a column about consent.
    ON = auto()
    FALSE = auto()
    TRUE = auto()
    MENTION = auto()  # Asked how to unsubscribe: about consent, but neither a yes nor a no.
    UNCLEAR = auto()  # Bounced: the same, but only as a status.
    OTHER = auto()


_LONGEST = 200  # Of a header, or a cell that is one answer.
# Whole headers and cells are matched as keys, without spaces. The patterns that search are for spaced words.
_PUSH = "push(?:es)?|notifications?|notify|プッシュ|通知|配信"
_ABOUT = f"(?:{_PUSH}|is|has|marketing|user|device|token|app|fcm|msg|mobile|flag|flg|フラグ)*"
_WHOSE = "(?:member(?:ship)?|account|customer|contact|subscriber|endpoint|current|会員|ユーザー?|アカウント)?"
_STATE = "(?:status|state|ステータス|状態|状況|区分)"

_NO = (
    "opt(?:ed)?out|unsub(?:scribed?)?|donot(?:contact|send|push|notify)|nopush|オプトアウト"
    "|abgemeldet|désabonnée?|退订|已退订|수신거부"
)
_OFF = "inactive|disabled|blocked|deleted|deactivated|uninstalled|revoked|suppressed|muted|invalid|停止|拒否|退会|無効"
_YES = "opt(?:ed)?in|subscribed?|オプトイン|수신동의"
_ON = "active|enabled?|consent(?:ed|given)?|allow(?:ed|s)?|permission(?:granted)?|valid|許可|許諾|同意|有効"

_OPT_OUT = f"{_ABOUT}(?:{_NO}|{_OFF}){_ABOUT}"
_ASKS = "(?:accepts?|wants?|can|receives?)(?=push|notif|marketing)"
_PLAIN_HEADERS = {
    Header.OPT_OUT: re.compile(_OPT_OUT),
    Header.OPT_OUT_TIME: re.compile(f"{_OPT_OUT}(?:at|on|date|time|timestamp|日|日時)|date{_OPT_OUT}"),
    Header.OPT_IN: re.compile(f"{_ABOUT}(?:{_YES}|{_ON}|{_ASKS}){_ABOUT}"),
    Header.SWITCH: re.compile(
        f"(?=.*(?:{_PUSH}|permission|consent|optin))(?!.*token)"
        f"{_ABOUT}(?:{_YES}|{_ON}|subscription|authori[sz]ation)?(?:{_STATE}|settings?|preferences?|設定|可否)?"
    ),
    Header.STATUS: re.compile(
        f"{_ABOUT}{_WHOSE}(?:(?:{_YES}|{_ON}|subscription|authori[sz]ation)?{_STATE}|subscription|subscriber)"
    ),
}
_OPTING_OUT = (
    r"unsubscri|\b(?:unsub(?:s|bed)?|opt(?:ed|s)?[ -]?outs?|no ?push)\b"
    r"|\bdo ?n[o' ]?t ?(?:contact|send|push|notify|disturb)"
    "|オプトアウト|(?:配信|通知|受信|購読)を?(?:停止|拒否|解除|不可|不要)|abgemeldet|abmeldung|désabonn|désinscri"
    "|退订|退訂|取消订阅|수신 ?거부|отпис"
)
_ABOUT_OPTING_OUT = re.compile(
    rf"{_OPTING_OUT}|suppress|\b(?:black|block|deny) ?list|\bdn[cd]\b|\b(?:contactable|no contact|stop)$"
)
_TOPIC = re.compile(
    r"push|notif|\bopt(?:ed)? ?in|subscrib|consent|permission|marketing|\balerts?$|プッシュ|通知|配信|許諾|同意"
    "|オプトイン|推送|订阅|알림|수신|einwillig|benachrichtig|уведомл"
)
_SWITCHED_OFF = re.compile(_OFF)
# With one of these, a column is a fact about pushes or subscribers, and not a choice.
_A_FACT = re.compile(
    r"\b(?:ids?|name|number|count|total|tokens?|keys?|address|url|link|types?|provider|service|platform|version|plan"
    r"|tier|title|body|text|sound|language|locale|sent|received|open(?:s|ed)?|click(?:s|ed)?|unread|last|at|date|time"
    r"|hour|since|source|ip|campaign|channel|segment|score)\b|トークン|日時?$|回?数$"
)
_A_LINK = re.compile(r"\b(?:url|link|token)\b")
_ELSEWHERE = re.compile(
    r"mail|\b(?:sms|whatsapp|newsletter|cookies?|terms|tos|tracking|location|camera|microphone|photos?)\b|メール|メルマガ"
)

_PLAIN_CELLS = {
    Cell.NO: re.compile(
        f"(?:user|push)?(?:{_NO}|(?:not|never)(?:subscribed|optedin)|(?:permission)?denied|(?:un|not)authori[sz]ed)"
        "|(?:配信|通知|受信|購読)(?:停止|拒否|解除|不可|不要)(?:中|済み?)?"
    ),
    Cell.YES: re.compile(f"{_YES}|配信(?:中|可|希望|許可)|購読中"),
    Cell.OFF: re.compile(f"{_ABOUT}(?:{_OFF}|declined|refused|not(?:allowed|granted)|オフ)(?:中|済み?)?"),
    Cell.ON: re.compile(f"{_ON}|granted|authori[sz]ed|provisional|ephemeral|accepted|オン"),
}
_MENTION = re.compile(rf"{_OPTING_OUT}|\b(?:denied|(?:un|not ?)authori[sz]ed|(?:non|not|never)?subscribed|opted ?in)\b")
_UNCLEAR = re.compile(f"{_OFF}|bounce|cleaned|cancel|suspend|banned|stop|paused|archived|withdraw|unregister|complain")
# Every ASCII cell that says NO or MENTION has one of these.
_STEMS = re.compile("unsub|subscribed|opt|denied|authori|contact|send|push|notify|disturb|abgemeld|abmeld")
# As in "Unsubscribed (Y/N)". It says how the cells are written, and not what they mean.
_LEGEND = re.compile(r"[ (\[](?:y/n|yes/no|true/false|t/f|1/0|0/1)[)\]? ]*$", re.IGNORECASE)
_NOTE = re.compile(r" ?[(\[]| (?:by|on|at|via|since|-) ")  # As in "Unsubscribed (by user)".


def header_says(name: str) -> Header:
    if len(name) > _LONGEST:
        return Header.SILENT
    name = _LEGEND.sub("", name)
    key = column_key(name)
    words = column_words(name)
    for header, pattern in _PLAIN_HEADERS.items():
        if pattern.fullmatch(key):
            return header
    if _ELSEWHERE.search(words) and "push" not in key:
        return Header.ELSEWHERE
    if names_an_opt_out(name) and not _A_LINK.search(words):
        return Header.SUGGESTIVE
    is_choice = _TOPIC.search(words) and (_SWITCHED_OFF.search(key) or not _A_FACT.search(words))
    return Header.SUGGESTIVE if is_choice else Header.SILENT


def names_an_opt_out(name: str) -> bool:
    return bool(_ABOUT_OPTING_OUT.search(column_words(name)))


@lru_cache(maxsize=1024)
def _short_cell_says(text: str) -> Cell | None:
    if (flag := BOOLEANS.get(text)) is not None:
        return Cell.TRUE if flag else Cell.FALSE
    key = column_key(text)
    key_before_note = column_key(_NOTE.split(text)[0])
    for cell, pattern in _PLAIN_CELLS.items():
        # A note can't turn a no into a yes, but "Subscribed (pending)" is no yes.
        if pattern.fullmatch(key_before_note if cell in (Cell.NO, Cell.OFF) else key):
            return cell
    return None


def cell_says(cell: str) -> Cell:
    text = _folded(cell)
    if len(text) <= _LONGEST and (plain := _short_cell_says(text)):
        return plain
    if "://" in text or (" " not in text and "@" in text):  # A link or an address for unsubscribing.
        return Cell.OTHER
    if _MENTION.search(text.replace("_", " ")):
        return Cell.MENTION
    return Cell.UNCLEAR if _UNCLEAR.search(text) else Cell.OTHER


def may_speak_of_consent(cells: str) -> bool:
    """A quick test of one cell or many. If it is false, none of them says NO or MENTION."""
    text = _folded(cells)
    return bool(_STEMS.search(text) or (not text.isascii() and _MENTION.search(text)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
