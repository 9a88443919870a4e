"""The people who may sign in to the console, and with which role."""

from collections.abc import Sequence
from datetime import datetime
from typing import Self

from pydantic import Field

from pushahead.cloud.config import Config
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.records import Record
from pushahead.project.restores import Restore
from pushahead.project.roles import Account, MemberRole
from pushahead.values.addresses import digest
from pushahead.values.errors import Json
from pushahead.values.stored import Value

MEMBERS_A_PAGE = 500


class Member(Record, frozen=True):
    """Its id is a hash of the address. Removing a member leaves only that, so that a restore can tell."""

    collection = "members"

    email: str = ""
    role: MemberRole | None = None  # None if they were removed, or only the deployment names them.
    identity: str | None = None  # A hash of the issuer and `sub` that they first signed in with.
    term: str = ""  # Each of their sessions repeats it, so a new one ends them all.
    suspended: bool = False  # A restore couldn't confirm them.
    saved_at: datetime | None = None  # By an admin, or by the check after a restore.
    signed_in_at: datetime | None = None

    def indexed(self) -> Json:
        return {"listed": bool(self.email), "identity": self.identity or ...}

    def is_configured(self, config: Config) -> bool:
        return self.email in config.admin_emails

    def role_in(self, config: Config) -> MemberRole | None:
        return "admin" if self.is_configured(config) else self.role

    def is_from_before(self, restore: Restore) -> bool:
        return self.saved_at is None or self.saved_at < restore.found_at

    def is_suspended(self, config: Config, restore: Restore | None) -> bool:
        """Until a restored database has been checked, anyone in it may have been removed since the backup."""
        unchecked = restore is not None and restore.checked_at is None and self.is_from_before(restore)
        return (self.suspended or unchecked) and not self.is_configured(config)

    def account(self, config: Config, restore: Restore | None) -> Account | None:
        role = self.role_in(config)
        return Account(self.email, role, is_member=True) if role and not self.is_suspended(config, restore) else None

    def removed(self, now: datetime) -> Self:
        return type(self)(id=self.id, version=self.version, nonces=self.nonces, saved_at=now)


class MemberView(Value, frozen=True):
    email: str
    role: MemberRole
    configured: bool = Field(description="PUSHAHEAD_ADMINS names them, so they can't be removed or given another role.")
    suspended: bool = Field(description="After a restore, they can't sign in until an admin saves them again.")
    linked: bool = Field(description="They have signed in, and only that account at the provider is let in.")
    last_signed_in_at: datetime | None

    @classmethod
    def of(cls, member: Member, config: Config, restore: Restore | None) -> Self:
        role = member.role_in(config)
        assert role
        return cls(
            email=member.email,
            role=role,
            configured=member.is_configured(config),
            suspended=member.is_suspended(config, restore),
            linked=member.identity is not None,
            last_signed_in_at=member.signed_in_at,
        )


class Members(Collection[Member]):
    kind = Member

    def listed(self) -> Selection[Member]:
        return self._where(("listed", "==", True))

    def linked_to(self, identity: str) -> Selection[Member]:
        return self._where(("identity", "==", identity))

    def samples(self, now: datetime) -> Sequence[Selection[Member]]:
        return [self.listed(), self.linked_to("-")]


def read_member(email: str, cloud: Cloud) -> Member:
    """For someone who is no member, a record with no role."""
    return (cloud.store.get(Member, digest(email)) or Member(id=digest(email))).but(email=email)


def every_member(cloud: Cloud) -> list[Member]:
    """By address. The deployment's own admins have no record until they sign in."""
    found = {email: Member(id=digest(email), email=email) for email in cloud.config.admin_emails}
    found |= {it.email: it for page in Members(cloud.store).listed().in_pages(MEMBERS_A_PAGE) for it in page}
    return [member for _, member in sorted(found.items()) if member.role_in(cloud.config)]
