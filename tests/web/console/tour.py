"""A project that has something on every page of the console, and the way to each."""

from urllib.parse import urlsplit

from tests.support.approval import booked, by
from tests.support.audiences import upload
from tests.support.cms import in_tokyo, put_hook, save
from tests.support.product import DAY, MESSAGE, tokens
from tests.support.triggers import give_phones, put_trigger, tell
from tests.web.console.measuring import LAPSED, push_with_a_lift, put_segment
from tests.web.console.visitor import Visitor

LONG_NAME = "The spring sale for members of the loyalty club, with free delivery too"
NOT_PAGES = {
    *("static", "download", "download_overview", "export_person", "wordpress_plugin"),  # Files.
    *("frame", "active", "progress", "decision", "deliveries", "test_outcome"),  # Parts that an open page fetches.
    *("home", "start_sign_in", "finish_sign_in"),  # Redirects.
    "missing",  # The error page, which is looked at with the empty ones.
}


def trial_that_asks(product):
    product.settings(categories={"news": {}})
    variants = {"a": {}, "b": {"message": {"notification": {"title": "Last day"}}}}
    text = {"name": LONG_NAME, "variants": variants, "track": True, "locales": {"ja": {"title": "春のセール"}}}
    trial = {"percent": 50, "wait_seconds": 60, "then": "ask"}
    id = product.book(tokens(22) + tokens(2, "mismatch"), in_seconds=5, trial=trial, **text)
    product.ok("PATCH", f"/v1/reservations/{id}", {"category": "news"})
    product.advance(120)
    return id


def every_state(product, page):
    """Returns the paths of pages that between them show everything, for the admin who is signed in at `page`."""
    admin = Visitor(product.url)  # A person's URL works only in the session that looked them up.
    admin.http.cookies.update({it["name"]: it["value"] for it in page.context.cookies()})
    give_phones(product, "ann")
    put_trigger(product, "sold", "item_sold")
    tell(product, "item_sold")
    put_hook(product)
    put_segment(product, "staff", tags=["staff"])
    put_segment(product, "lapsed", "Lapsed buyers", where=[LAPSED], exclude=["staff"])
    measured = push_with_a_lift(product)
    save(product, 1, in_tokyo(product, DAY))
    trial, draft = trial_that_asks(product), product.book(in_seconds=DAY, name=LONG_NAME, paused=True)
    daily = {"cron": "0 9 * * *", "time_zone": "UTC", "to": {"topic": "news"}, "message": MESSAGE}
    schedule, unstarted = (product.ok("POST", "/v1/schedules", daily | {"paused": it})["id"] for it in (False, True))
    upload(product, tokens(2))
    product.ok("PUT", "/v1/members/editor@example.com", {"role": "editor"})
    product.settings(approval={"over": 100, "except": ["local", "hook:news"]})
    waiting = booked(product, {"topic": "news"}, "write-key", in_seconds=DAY).removeprefix("/v1")
    product.book({"segment": "lapsed"}, in_seconds=DAY)
    by(product, "write-key", "PUT", "/v1/segments/lapsed", {"name": "Lapsed buyers", "segment": {"where": [LAPSED]}})
    opted_out = admin.find("ok-stranger").press("Opt this address out")
    paths = [
        *("/sign-in", "", "/calendar", "/overview", "/book", waiting),
        *(f"/reservations/{trial}{it}" for it in ("", "/results", "/amend")),
        *(f"/reservations/{draft}{it}" for it in ("", "/edit", "/confirm")),
        *("/schedules", "/new-schedule", f"/schedules/{schedule}", f"/schedules/{schedule}/edit"),
        f"/schedules/{unstarted}/confirm",
        *("/segments", "/new-segment", "/segments/lapsed", "/segments/lapsed/edit", "/segments/staff/count"),
        f"/reservations/{measured}",
        *("/triggers", "/new-trigger", "/triggers/sold", "/triggers/sold/edit"),
        *("/hooks", "/new-hook", "/hooks/news", "/hooks/news/edit", "/hooks/news/secret"),
        *("/audiences", "/new-audience", "/people/import", "/settings", "/members", "/history", "/inbox"),
    ]
    return [f"/console{it}" for it in paths] + [admin.find(it).path for it in ("ann", "nobody")] + [opted_out.path]


def views_left_out(product, visited):
    """The views that answer a GET, and that none of these URLs led to."""
    routes = product.console_routes
    every = {it.endpoint for it in routes.iter_rules() if it.endpoint.startswith("console.") and "GET" in it.methods}
    seen = {routes.bind("").match(urlsplit(url).path, "GET")[0] for url in visited}
    return {it.removeprefix("console.") for it in every - seen} - NOT_PAGES
