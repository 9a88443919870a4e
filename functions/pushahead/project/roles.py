"""What each role may do. Every route and page names one permission, and this is the only place that grants them."""

from dataclasses import dataclass
from typing import Literal, get_args

from pushahead.values.errors import Forbidden

Permission = Literal[
    "view",  # Pushes, counts, settings and the history, but no person and no address.
    "book",  # Book, change and approve pushes, schedules and triggers, and upload audiences.
    "look_up",  # See people, their addresses and what they were sent.
    "opt_out",  # Do what a person asks: opt them out or in, or erase them.
    "register",  # Register devices and report opens.
    "feed",  # What else a backend knows: users' attributes, imports and events.
    "administer",
]
MemberRole = Literal["viewer", "editor", "support", "admin"]
Role = Literal["register", "read", "write", MemberRole]

GRANTS: dict[Role, tuple[Permission, ...]] = {
    "register": ("register",),
    "read": ("view", "look_up"),
    "write": ("view", "book", "look_up", "opt_out", "register", "feed"),
    "viewer": ("view",),
    "editor": ("view", "book"),
    "support": ("view", "look_up", "opt_out"),
    "admin": get_args(Permission),
}


@dataclass(frozen=True)
class Account:
    """Whoever is asking: an API key, or a member who has signed in."""

    name: str  # A member's is their email address.
    role: Role
    is_member: bool = False

    def may(self, permission: Permission) -> bool:
        return permission in GRANTS[self.role]

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            holder = "you have" if self.is_member else "the key has"
            raise Forbidden("forbidden", f"This needs the {roles_that_may(permission)} role, and {holder} {self.role}.")


def roles_that_may(permission: Permission) -> str:
    return either([role for role, granted in GRANTS.items() if permission in granted])


def either(roles: list[Role]) -> str:
    return " or ".join(filter(None, [", ".join(roles[:-1]), roles[-1]]))
