"""A hook's secret. It is in the form before it is saved, so none is stored unseen, and no page reads a stored one."""

from flask import Response, request

from pushahead.cms.hooks.records import Hook, require_hook
from pushahead.cms.hooks.secret import MAKE_THEIR_OWN, PREFIX, SHORTEST, new_secret
from pushahead.values.errors import Invalid, Json, Stale
from pushahead.web.console import visit
from pushahead.web.console.form.fields import OWN, form_error
from pushahead.web.console.hooks.saving import revision_of, save
from pushahead.web.console.hooks.views import hook_page
from pushahead.web.console.pages import link, page, render, words
from pushahead.web.routing import cloud

STALE = "Someone else has edited the hook since you opened this, so nothing was changed. Look at it before you go on."


def check_typed_secret(secret: str, cms: str) -> None:
    if cms in MAKE_THEIR_OWN and (secret.startswith(PREFIX) or not secret):
        raise form_error("secret", "Contentful makes its own secret, so paste that here")
    if len(secret) < SHORTEST:
        raise form_error("secret", f"Give a secret of at least {SHORTEST} characters")


def with_secret_shown(hook: Hook, secret: str, done: str) -> Response:
    return hook_page(hook, secret=secret, done=done, here=link("hook", id=hook.id))


@page("GET POST", "/hooks/<id>/secret", "administer")
def replace_secret(id: str) -> Response:
    hook = require_hook(id, cloud())
    if visit.reading():
        return _form(hook, "" if hook.cms in MAKE_THEIR_OWN else new_secret())
    secret = request.form.get("secret", "").strip()
    try:
        check_typed_secret(secret, hook.cms)
        return with_secret_shown(_replaced(hook, secret), secret, "The secret is replaced.")
    except Invalid as error:
        return _form(hook, secret, error.status, **_problems(error))
    except Stale as error:
        return _form(require_hook(id, cloud()), secret, error.status, not_done=STALE)


def _replaced(hook: Hook, secret: str) -> Hook:
    body = {"cms": hook.cms, "booking": hook.booking, "only_if": hook.only_if, "delay_seconds": hook.delay_seconds}
    return save(hook.id, body | {"secret": secret}, hook)


def _problems(error: Invalid) -> Json:
    """The rest of the hook is checked again too, and what it relies on may have been deleted."""
    first = error.errors[0]
    said = words().sentence(first.message)
    if first.field.removeprefix(OWN) == "secret":
        return {"errors": {"secret": said}}
    return {"not_done": f"Edit the hook first, since it can't be saved as it is. {said}"}


def _form(hook: Hook, secret: str, status: int = 200, **state: object) -> Response:
    context = {"name": hook.id, "cms": hook.cms, "revision": revision_of(hook), "values": {"secret": secret}}
    return render("hooks/secret.html", status, **context | {"errors": {}} | state)
