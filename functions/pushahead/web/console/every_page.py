"""The console's blueprint, with all of its pages."""

# ruff: noqa: F401 - importing a module of pages adds them to the blueprint.
from pushahead.web.console import access, history, local_mode, schedules, settings
from pushahead.web.console.approval import deciding
from pushahead.web.console.audiences import views as audience_views
from pushahead.web.console.calendar import month
from pushahead.web.console.form import views as form_views
from pushahead.web.console.hooks import editing, secret
from pushahead.web.console.hooks import views as hook_views
from pushahead.web.console.overview import views as overview_views
from pushahead.web.console.pages import blueprint
from pushahead.web.console.people import importing
from pushahead.web.console.people import views as people_views
from pushahead.web.console.pushes import listing, push, results
from pushahead.web.console.segments import editing as segment_editing
from pushahead.web.console.segments import views as segment_views
from pushahead.web.console.team import members, signing_in
from pushahead.web.console.triggers import editing as trigger_editing
from pushahead.web.console.triggers import views as trigger_views

__all__ = ["blueprint"]
