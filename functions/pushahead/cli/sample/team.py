"""The sample's team: its members, and a colleague's push that waits for approval, which the key `local` can give."""

from datetime import datetime, timedelta

from pushahead.cli.sample import pushes
from pushahead.cli.sample.blog import HOOK
from pushahead.client import Client
from pushahead.local.cloud import KEY

COLLEAGUE = "marketing"  # A key that exists only while the sample is made.
KEYS = f"{KEY}:admin:{KEY},{COLLEAGUE}:editor:{COLLEAGUE}"
ROLES = ("admin", "editor", "support", "viewer")


def add_members(admin: Client) -> None:
    for role in ROLES:
        admin.put_member(f"{role}@example.com", role=role)


def ask_for_approval(admin: Client, url: str, midnight: datetime) -> None:
    admin.edit_settings(approval={"over": 100, "except": [KEY, f"hook:{HOOK}"]})
    sale = ("Spring sale", pushes.EVERYONE, "Spring sale: 30% off", "All week, in store and online.", "offers")
    with Client(url, COLLEAGUE) as colleague:
        colleague.book(send_at=midnight + timedelta(days=2, hours=11), time_zone=pushes.ZONE, **pushes.booking(*sale))
