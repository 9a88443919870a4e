"""The device registry as it is stored."""

import operator
from datetime import datetime, timedelta
from typing import Self

from pydantic import Field

from pushahead.model.bookings import LONGEST_SECONDS
from pushahead.model.records import Record
from pushahead.people.attributes import allowed, choices_except, merged_attributes, merged_categories, refused
from pushahead.people.device_input import MAX_TAGS, DeviceUpdate
from pushahead.values.addresses import AddressKind, mark_of
from pushahead.values.errors import Invalid, Json

# A send reads the withdrawals since it started, and can last for the longest spread plus the longest expiry.
WITHDRAWALS_KEPT = timedelta(seconds=2 * LONGEST_SECONDS, days=7)


class Device(Record, frozen=True):
    """Its id is its address."""

    collection = "devices"
    hashes_id = True

    kind: AddressKind
    user_id: str | None = None
    platform: str | None = None
    locale: str | None = None
    time_zone: str | None = None
    tags: tuple[str, ...] = ()
    opted_out: bool = False
    dead: bool = False
    registered_at: datetime
    # Empty ones aren't stored, so that they cost a scan nothing.
    device_id: str | None = Field(default=None, exclude_if=operator.not_)
    attributes: Json = Field(default_factory=dict, exclude_if=operator.not_, repr=False)
    categories: dict[str, bool] = Field(default_factory=dict, exclude_if=operator.not_)
    user_attributes: Json = Field(default_factory=dict, exclude_if=operator.not_, repr=False)
    user_categories: dict[str, bool] = Field(default_factory=dict, exclude_if=operator.not_)
    last_seen_at: datetime | None = Field(default=None, exclude_if=operator.not_)
    user_since: datetime | None = Field(default=None, exclude_if=operator.not_)  # When it got its present user_id.
    # The mark of each address that it has left, oldest first, with the mark of its user at the time.
    former: dict[str, str] = Field(default_factory=dict, exclude_if=operator.not_)
    refusal_owners: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)  # Who may undo its refusals by app.
    # For an APNs token: whatever the first release stored under its other spellings has been merged into this one.
    spellings_merged: bool = Field(default=False, exclude_if=operator.not_)
    # False if the first release wrote it last. That release erases the optional fields above, so heal it before use.
    # A change that calls for a fresh copy of the user also clears it, until that copy is made.
    whole: bool = Field(default=False, exclude_if=operator.not_)

    @property
    def live(self) -> bool:
        return not (self.dead or self.opted_out)

    @property
    def marks(self) -> tuple[str, ...]:
        """Of its address, and then of those that it has left, latest first."""
        return mark_of(self.id), *reversed(self.former)

    @property
    def all_attributes(self) -> Json:
        return self.attributes | self.user_attributes

    @property
    def seen_at(self) -> datetime:
        return self.last_seen_at or self.registered_at

    def allows(self, category: str, default: bool) -> bool:
        return allowed(category, default, self.categories, self.user_categories)

    def indexed(self) -> Json:
        live_tags = self.tags if self.live else ()
        return {"user_id": self.user_id, "dead": self.dead, "live": self.live, "live_tags": live_tags}

    def updated(self, update: DeviceUpdate, now: datetime) -> Self:
        changes = update.changes()
        changes.pop("if_user_id", None)
        changes["last_seen_at"] = update.last_seen_at or now
        if update.imported and self.version is not None:
            # An export may be older than what the app has told us since.
            changes["last_seen_at"] = max(update.last_seen_at or self.seen_at, self.seen_at)
            if self.user_id and update.last_seen_at and update.last_seen_at < self.seen_at:
                changes.pop("user_id", None)
        if "tags" in changes:
            changes["tags"] = tuple(changes["tags"] or ())
        if "attributes" in changes:
            patch = update.attributes
            changes["attributes"] = {} if patch is None else merged_attributes(self.attributes, patch)
        if "categories" in changes:
            off = refused(self.categories) if update.imported else set()
            changes["categories"] = merged_categories(self.categories, choices_except(update.categories or {}, off))
        if changes.get("user_id", self.user_id) != self.user_id:
            changes |= {"user_since": now, "whole": False}
        else:
            changes["user_since"] = self.user_since or self.registered_at
        if update.address == self.id:  # Only an entry that names the address vouches for it.
            changes["kind"] = update.kind
            if not update.imported:
                changes |= {"dead": False, "registered_at": now}
            changes["spellings_merged"] = update.kind == "apns_token"
        return self.but(**changes)

    def moved(self, address: str, there: "Device | None") -> Self:
        """At a new address, merged with the device that is already registered there. A no from either one wins."""
        moved = self.but(id=address, whole=False)
        if there is None:
            return moved
        try:
            attributes = merged_attributes(there.attributes, self.attributes)
        except Invalid:  # Too many together, which must not stop the move.
            attributes = self.attributes
        choices, off = there.categories | self.categories, refused(there.categories, self.categories)
        claims = [(device.user_id is not None, device.registered_at) for device in (self, there)]
        owner: Device = there if claims[1] > claims[0] else self
        return moved.but(
            user_id=owner.user_id,
            user_since=owner.user_since or owner.registered_at,
            platform=self.platform or there.platform,
            locale=self.locale or there.locale,
            time_zone=self.time_zone or there.time_zone,
            tags=tuple(dict.fromkeys(self.tags + there.tags))[:MAX_TAGS],
            opted_out=self.opted_out or there.opted_out,
            refusal_owners=tuple(dict.fromkeys(self.refusal_owners + there.refusal_owners)),
            attributes=attributes,
            categories={name: name.casefold() not in off for name in choices},
        )

    def allows_less_than(self, before: "Device | None") -> bool:
        """Whether a push that was right for it before might now be wrong. None is an address that wasn't registered."""
        if before is None:
            return self.opted_out or bool(refused(self.categories, self.user_categories))
        if (before.live and not self.live) or self.user_id != before.user_id:
            return True
        names = {*self.categories, *self.user_categories, *before.categories, *before.user_categories}
        return any(before.allows(it, default) > self.allows(it, default) for it in names for default in (True, False))


class Withdrawal(Record, frozen=True):
    """Devices that opted out, died, changed hands or were erased.

    A send reads its devices once, when it starts. Before each later wave it reads these instead of all of them again.
    """

    collection = "withdrawals"

    at: datetime
    marks: list[str]
    send_id: str | None = Field(None, alias="run")  # The send that found them dead, and so needn't check them.

    def indexed(self) -> Json:
        return {"at": self.at}
