"""The form that makes or edits a hook."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from flask import Response, request

from pushahead.cms.hooks.edit import checked_hook
from pushahead.cms.hooks.records import Hook, require_hook
from pushahead.cms.hooks.secret import new_secret
from pushahead.cms.vendors import VENDORS
from pushahead.values.errors import Invalid, Json
from pushahead.web.console import visit
from pushahead.web.console.form import fields
from pushahead.web.console.form.errors import about_text, all_errors
from pushahead.web.console.form.fields import Values, form_error
from pushahead.web.console.form.rendering import render_form
from pushahead.web.console.form.submitting import answer_post, category_unchosen
from pushahead.web.console.hooks import body
from pushahead.web.console.hooks.preview import Preview, preview
from pushahead.web.console.hooks.saving import revision_of, save
from pushahead.web.console.hooks.secret import check_typed_secret, with_secret_shown
from pushahead.web.console.pages import go, link, page
from pushahead.web.routing import cloud

NEW_SECRET = "The secret is never kept with what you type, so the one below is new."
OWN_TEXTS = "This hook has {} under “Other booking fields”, whose own texts some recipients get in place of these."


@page("GET POST", "/new-hook", "administer", checks_own_form=True)
def new_hook() -> Response:
    return HookEditor.for_a_new_one(request.args.get("cms", "")).answer()


@page("GET POST", "/hooks/<id>/edit", "administer", checks_own_form=True)
def edit_hook(id: str) -> Response:
    hook = require_hook(id, cloud())
    return HookEditor(body.values_of(hook), hook).answer()


@dataclass(frozen=True)
class HookEditor:
    recurring: ClassVar[bool] = True  # Like a schedule, it can't be for those whom one push missed.

    shown: Values
    current: Hook | None = None

    @classmethod
    def for_a_new_one(cls, cms: str) -> Self:
        return cls(fields.blank() | body.DEFAULTS | {"cms": cms if cms in VENDORS else "", "secret": new_secret()})

    def answer(self) -> Response:
        if not visit.reading():
            return answer_post(self.shown, self._show, self._act)
        # Nothing turns red before the form is submitted.
        return self._show(self.shown, preview=self._reviewed(self.shown)[1])

    def _act(self, values: Values, action: str) -> Response:
        errors, seen = self._reviewed(values)
        if action == "restore":
            is_new = _as_kept_in_a_draft(values) != _as_kept_in_a_draft(self.shown)
            return self._show(values, preview=seen, restored=is_new)
        if errors:
            return self._show(values, Invalid.status, errors=errors, preview=seen)
        if action != "save":
            return self._show(values, preview=seen, land="summary")
        try:
            return self._save(values)
        except Invalid as error:
            raise body.in_form_terms(error) from None

    def _save(self, values: Values) -> Response:
        hook = save(self._name(values), body.body_of(values, self.current), self.current)
        if self.current:
            return go(link("hook", id=hook.id, done="saved"))
        return with_secret_shown(hook, values["secret"].strip(), "The hook is saved.")

    def _reviewed(self, values: Values) -> tuple[Values, Preview | None]:
        """The errors by field. The preview goes on without those that it doesn't show."""
        errors, hook = all_errors(values, self._checked)
        if not errors and category_unchosen(values):
            errors = {"category": "Choose a category"}
        return errors, preview(hook, values["test_body"]) if hook and not about_text(errors) else None

    def _checked(self, values: Values) -> Hook:
        if values["cms"] not in VENDORS:
            raise form_error("cms", "Choose your CMS")
        if not self._name(values):
            raise form_error("hook_name", "Give it a short name, such as news")
        if not self.current:
            check_typed_secret(values["secret"].strip(), values["cms"])
        try:
            return checked_hook(self._name(values), body.body_of(values, self.current), cloud(), self.current)
        except Invalid as error:
            raise body.in_form_terms(error) from None

    def _name(self, values: Values) -> str:
        return self.current.id if self.current else values["hook_name"].strip().lower()

    def _notes(self, *, is_restored: bool) -> list[str]:
        if self.current is None:
            return [NEW_SECRET] if is_restored else []
        return [OWN_TEXTS.format(name) for name in ("locales", "variants") if self.current.booking.get(name)]

    def _show(self, values: Values, status: int = 200, **state: Any) -> Response:
        current = self.current
        revision = revision_of(current) if current and visit.reading() else request.form.get("revision", "")
        context: Json = {
            "editor": self,
            "current": current,
            "noun": "hook",
            "notes": self._notes(is_restored=bool(state.get("restored"))),
            "action": request.full_path.removesuffix("?"),
            "prefilled": False,
            "hidden": {"revision": revision},
            "vendors": [(name, cms.title) for name, cms in VENDORS.items()],
            "preview": None,
        }
        return render_form("hooks/form.html", values, status, context | state)


def _as_kept_in_a_draft(values: Values) -> Values:
    return fields.booked_part(values) | {"secret": ""}
