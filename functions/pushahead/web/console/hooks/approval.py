"""Whether a hook's pushes will wait for approval."""

from pushahead.approval.reach import limit_of
from pushahead.cms.hooks.records import Hook
from pushahead.values.addresses import TOPIC_KINDS
from pushahead.web.console.wording import counted
from pushahead.web.routing import cloud


def approval_note(hook: Hook) -> str | None:
    if (limit := limit_of([hook.caller], cloud())) is None:
        return None
    to_subscribers = any(hook.booking["to"].get(kind) for kind in TOPIC_KINDS)
    which = "Each of its pushes" if to_subscribers else f"A push that may reach more than {counted(limit, 'device')}"
    return f"{which} waits for approval, unless you make this hook an exception."
