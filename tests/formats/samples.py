"""A data folder as text that can be reviewed, and back again."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from pushahead.messages.topics import OPTED_OUT_TOPIC
from tests.support.clock import start_clock_at

HERE = Path(__file__).parent
SAMPLES = sorted(path.parent for path in HERE.glob("*/expected.json"))
WEBHOOK_SECRET = "whsec_" + "c2lnbmluZy1rZXk9" * 2


def dump(database):
    """SQL that builds the database again, with every value the same to the byte."""
    with closing(sqlite3.connect(database)) as source:
        lines = [f"PRAGMA user_version = {source.execute('PRAGMA user_version').fetchone()[0]};", "BEGIN;"]
        for type, name, sql in source.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL"):
            lines.append(f"{sql};")
            if type == "table":
                rows = source.execute(f"SELECT * FROM {name}")
                lines += [f"INSERT INTO {name} VALUES ({', '.join(map(_literal, row))});" for row in rows]
        text = "\n".join([*lines, "COMMIT;\n"])
        with closing(sqlite3.connect(":memory:")) as copy:
            copy.executescript(text)
            assert list(copy.iterdump()) == list(source.iterdump())
    return text


def _literal(value):
    if isinstance(value, bytes):
        # Protocol buffers are mostly text, which plain hex would hide.
        pieces = enumerate(re.split(rb"([ -~]{4,})", value))
        parts = [_literal(piece.decode()) if n % 2 else f"x'{piece.hex()}'" for n, piece in pieces if piece]
        return f"CAST({'||'.join(parts)} AS BLOB)"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)


def restore(sample, folder):
    """Makes the data folder, with its clock where it stopped. Returns what the sample promises."""
    expected = json.loads((sample / "expected.json").read_text(encoding="utf-8"))
    start_clock_at(folder, expected["stopped_at"])
    for script in sample.glob("*.sql"):
        with closing(sqlite3.connect(folder / f"{script.stem}.sqlite")) as database:
            database.executescript(script.read_text(encoding="utf-8"))
    return expected


def pushes(product):
    """How often each address was sent each text."""
    return Counter((_target(item["address"]), _text(item["message"])) for item in product.local.inbox())


def _target(address):
    """Once anyone has opted out, a push to a topic goes as a condition that leaves them out."""
    return re.sub(rf"^'(.+)' in topics && !\('{OPTED_OUT_TOPIC}' in topics\)$", r"\1", address)


def _text(message):
    if "notification" in message:
        return message["notification"]["title"]
    if "data" in message:
        return message["data"]["message"]
    alert = message["payload"]["aps"]["alert"]
    return alert if isinstance(alert, str) else alert.get("title") or alert["body"]
