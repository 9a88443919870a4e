"""The web console at /console: server-rendered pages over the same verbs as the API."""

from pushahead.web.console import access, history, local_mode, schedules, settings
from pushahead.web.console.audiences import audience_pages
from pushahead.web.console.calendar import month_page
from pushahead.web.console.form import views as form_views
from pushahead.web.console.pages import blueprint
from pushahead.web.console.people import address_pages, importing, person_pages
from pushahead.web.console.pushes import listing, push, results

# Importing a module of pages adds them to the blueprint.
__all__ = [
    "access",
    "address_pages",
    "audience_pages",
    "blueprint",
    "form_views",
    "history",
    "importing",
    "listing",
    "local_mode",
    "month_page",
    "person_pages",
    "push",
    "results",
    "schedules",
    "settings",
]
