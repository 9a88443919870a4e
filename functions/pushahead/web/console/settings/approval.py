"""The form for the rule of approval. As with the limits, only what was edited is saved."""

from collections.abc import Mapping

from pushahead.cms.hooks.records import Hooks
from pushahead.project.keys import Keys
from pushahead.project.settings import ApprovalRule
from pushahead.values.errors import Invalid, Json, WrongState
from pushahead.web.console.typed import whole_number
from pushahead.web.routing import cloud

ON, OVER, EXCEPT = "approval_on", "approval_over", "except:"  # The last starts the name of each exception's box.
HOOKS_OFFERED = 100
TURNED_OFF = "Someone has turned approval off since this page was opened, so nothing was saved."


def values_of(rule: ApprovalRule | None) -> dict[str, str]:
    """With a box for each key that may book and each hook, and for any exception that no longer names one."""
    keys = [it.account.name for it in Keys(cloud().config).known if it.account.may("book")]
    hooks = [it.caller.name for it in Hooks(cloud().store).every().first(HOOKS_OFFERED)]
    exempt = {name.casefold(): name for name in (rule.exempt if rule else ())}
    names = exempt | {name.casefold(): name for name in (*keys, *hooks)}
    boxes = {EXCEPT + name: "yes" if folded in exempt else "no" for folded, name in sorted(names.items())}
    return {ON: "yes" if rule else "no", OVER: f"{rule.over:,}" if rule else ""} | boxes


def edited(form: Mapping[str, str]) -> dict[str, str]:
    def is_edited(name: str) -> bool:
        now, was = form[name], form.get(f"was_{name}", "")
        return whole_number(now) != whole_number(was) if name == OVER else now != was

    return {name: form[name] for name in form if (name in (ON, OVER) or name.startswith(EXCEPT)) and is_edited(name)}


def patch_of(form: Mapping[str, str], rule: ApprovalRule | None) -> Json:
    """`rule` is as it is stored now, which may not be what the page showed."""
    if not (typed := edited(form)):
        return {}
    if form.get(ON) != "yes":
        if ON not in typed:
            raise Invalid(ON, "tick this too, since a rule that is off keeps no limit and no exceptions")
        return {"approval": None}
    if rule is None and ON not in typed:
        raise WrongState("conflict", TURNED_OFF)
    patch: Json = {}
    if rule is None or OVER in typed:
        patch["over"] = whole_number(form.get(OVER, ""))
        if not isinstance(patch["over"], int):
            raise Invalid(OVER, "give a whole number of devices")
    if boxes := {name.removeprefix(EXCEPT): it for name, it in typed.items() if name.startswith(EXCEPT)}:
        touched = set(map(str.casefold, boxes))
        kept = [name for name in (rule.exempt if rule else ()) if name.casefold() not in touched]
        patch["except"] = kept + [name for name, ticked in boxes.items() if ticked == "yes"]
    return {"approval": patch} if patch else {}
