"""Adding, changing and removing members, and telling which of them has signed in."""

from typing import Annotated

from pydantic import BeforeValidator, Field, StrictBool

from pushahead.cloud.context import Cloud
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Write, saving
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.project.history import Action, new_change
from pushahead.project.members import MEMBERS_A_PAGE, Member, Members, MemberView, every_member, read_member
from pushahead.project.roles import MemberRole
from pushahead.values.addresses import digest
from pushahead.values.emails import tidy_email
from pushahead.values.errors import Forbidden, Invalid, Json, NotFound, WrongState
from pushahead.values.inputs import Input


class MemberInput(Input, frozen=True):
    role: Annotated[MemberRole, BeforeValidator(lambda role: role.strip().lower() if isinstance(role, str) else role)]
    reset_sign_in: StrictBool = Field(
        default=False, description="Ends their sessions, and lets in the next account that has this address."
    )


def checked_email(typed: str) -> str:
    if not (email := tidy_email(typed)):
        raise Invalid("email", "must be one email address, such as editor@example.com")
    return email


def require_member(typed: str, cloud: Cloud) -> Member:
    email = tidy_email(typed)
    if email and (member := read_member(email, cloud)).role_in(cloud.config):
        return member
    raise NotFound("not_found", "There is no member with that address.")


def view(member: Member, cloud: Cloud) -> MemberView:
    return MemberView.of(member, cloud.config, current_settings(cloud, even_if_paused=True).restore)


def views(cloud: Cloud) -> list[MemberView]:
    return [view(member, cloud) for member in every_member(cloud)]


def put(typed: str, wanted: MemberInput, cloud: Cloud, *, by: Caller, shown: str | None = None) -> tuple[Member, bool]:
    """Also returns whether they are new.

    A form passes the role that it showed, or "" for a new member, so that it undoes nobody else's change.
    """
    email = checked_email(typed)
    restore = current_settings(cloud, even_if_paused=True).restore

    def save() -> tuple[Member, bool]:
        before = require_member(email, cloud) if shown else read_member(email, cloud)
        role = before.role_in(cloud.config)
        if role and shown == "":
            raise WrongState("already_member", f"{email} is a member already, with the {role} role.")
        if shown and role != shown and (role != wanted.role or wanted.reset_sign_in):
            raise WrongState("conflict", f"Someone has made {email} {role} meanwhile, so nothing was changed.")
        if role != wanted.role:
            _refuse_a_lockout(before, cloud, by)
        before = before.but(suspended=before.is_suspended(cloud.config, restore))
        # The deployment's own admins get no role of their own, so that taking them off its list removes them.
        after = before.but(role=before.role if before.is_configured(cloud.config) else wanted.role, suspended=False)
        if wanted.reset_sign_in or not role:
            after = after.but(identity=None, term="")
        if after == before:
            return before, False
        after = after.but(saved_at=cloud.clock.now())
        return _save(before, after, cloud, by=by), not role

    return retrying(save)


def remove(typed: str, cloud: Cloud, *, by: Caller) -> None:
    def save() -> None:
        member = require_member(typed, cloud)
        _refuse_a_lockout(member, cloud, by)
        _save(member, member.removed(cloud.clock.now()), cloud, by=by)

    retrying(save)


def _save(before: Member, after: Member, cloud: Cloud, *, by: Caller) -> Member:
    """A member who asks is saved too, as read, so that two admins can't remove each other. Raises Conflict."""
    askers = [read_member(by.name, cloud)] if by.via == "member" and by.name != before.email else []
    if any(it.role_in(cloud.config) != "admin" for it in askers):
        raise Forbidden("forbidden", "You are no longer an admin.")
    return cloud.store.save_all([after, *askers], recording(before, after, cloud, by=by))[0]


def _refuse_a_lockout(member: Member, cloud: Cloud, by: Caller) -> None:
    """Whoever takes the admin role from someone still has it themselves afterwards."""
    if member.is_configured(cloud.config):
        remedy = "To change that, take them off its list of admins (PUSHAHEAD_ADMINS) and deploy again."
        raise WrongState("configured_admin", f"The deployment makes {member.email} an admin. {remedy}")
    if by.via == "member" and by.name == member.email:
        raise WrongState("own_membership", "You can't remove yourself or change your own role. Ask another admin.")


def recording(before: Member, after: Member, cloud: Cloud, *, by: Caller) -> Write:
    def facts(member: Member) -> Json:
        return {"role": member.role_in(cloud.config), "suspended": member.suspended, "linked": bool(member.identity)}

    old, new = facts(before), facts(after)
    action: Action = "member_changed"
    if not (old["role"] and new["role"]):
        action = "member_added" if new["role"] else "member_removed"
        old, new = {"role": old["role"]}, {"role": new["role"]}
    return saving(new_change(action, cloud, by=by).but(member=before.email).between(old, new))


def signing_in(subject: str, verified_email: str, cloud: Cloud) -> Member:
    """The member whom the provider has vouched for, as they are to be saved. It writes nothing."""
    config, identity = cloud.config, digest(f"{cloud.config.oidc_issuer} {subject}")
    # The account comes before its address, so that a new address never makes one person two members.
    linked = Members(cloud.store).linked_to(identity).first(MEMBERS_A_PAGE)
    member = next((it for it in linked if it.role_in(config)), None)
    if member is None:
        email = tidy_email(verified_email)
        member = read_member(email, cloud) if email else None
    if not (member and member.role_in(config)):
        raise Forbidden(
            "forbidden", f"{verified_email} is not a member. Ask an admin to add you, or use another account."
        )
    if member.identity not in (None, identity):
        remedy = "If the address is now yours, ask an admin to reset its sign-in."
        raise Forbidden("forbidden", f"Another account has signed in as {member.email} before. {remedy}")
    if member.is_suspended(config, current_settings(cloud, even_if_paused=True).restore):
        raise Forbidden(
            "forbidden", "The database was restored, so an admin has to confirm that you are still a member."
        )
    return member.but(identity=identity, term=member.term or cloud.new_id(), signed_in_at=cloud.clock.now())
