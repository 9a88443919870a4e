from tests.support.audiences import register
from tests.support.product import DAY, HOUR
from tests.support.schedules import schedule
from tests.support.triggers import put_trigger
from tests.web.console.visitor import Visitor


def test_the_project_wide_stop_holds_everything_and_shows_on_every_page(product, admin):
    stale = admin.get("/console/settings")
    stopped = stale.press("Stop all")
    product.book(name="Sale")
    stale.press("Save", max_workers="3")
    product.advance(60)
    assert not product.seen()
    home = admin.get("/console")
    assert "All sending is stopped" in home.text
    assert home.one(id="active").one("p", **{"class": "titled"}).text == "SaleHeld"
    stopped.press("Start sending")
    product.advance(10)
    assert len(product.seen()) == 1


def test_settings_save_only_what_was_changed_and_refuse_what_is_wrong(product, admin):
    page = admin.get("/console/settings")
    product.settings(ramp_seconds=90)
    for wrong in ("0", "", "many"):
        refused = page.press("Save", max_workers=wrong, max_per_second="4,500", avoid_peaks="yes")
        assert refused.status == 422
        assert refused.error("max_workers").startswith("Give ")
    assert product.ok("GET", "/v1/settings")["max_per_second"] == 9_000
    refused.press("Save", max_workers="2")
    expected = {"max_workers": 2, "max_per_second": 4_500, "avoid_peaks": True, "ramp_seconds": 90}
    assert expected.items() <= product.ok("GET", "/v1/settings").items()


def test_the_traffic_plan_is_started_followed_and_cleared(product, admin):
    admin.get("/console/settings").press("Start the plan")
    product.advance(DAY + 3 * HOUR)
    page = admin.get("/console/settings")
    assert "Step 2 of 7 soaking · 450 a second" in page.one(id="traffic").text
    assert product.ok("GET", "/v1/settings")["traffic"]["reason"] in page.one(id="traffic").text
    page.press("Clear the plan")
    assert product.ok("GET", "/v1/settings")["traffic_plan"] is None


def test_a_job_that_has_stopped_running_is_pointed_out(product, admin):
    page = admin.get("/console/settings").press("+1 day")
    assert [page.one(id=chore).all("td")[1].text for chore in ("sweep", "repair")] == ["Healthy", "Healthy"]
    product.ok("PATCH", "/_local/scheduler", {"enabled": False})
    assert "Late" in page.press("+1 hour").one(id="repair").text
    assert "The repair job last ran 1 h" in Visitor(product.url, "read-key").get("/console").text
    assert page.press("+1 min", seconds="nan").status == 422


def test_what_a_plan_does_is_said_truly_and_an_old_page_replaces_no_plan(product, admin):
    old = admin.get("/console/settings")
    assert "drop to 1 a second at once, and climb to 90 a second over 1 h" in old.one(id="traffic").text
    plan = product.settings(traffic_plan={"steps": [{"max_per_second": 1}]})["traffic_plan"]
    refused = old.press("Start the plan")
    assert (refused.status, product.ok("GET", "/v1/settings")["traffic_plan"]) == (409, plan)
    saved = refused.press("Save", max_per_second="9500")
    assert "The traffic plan still holds sending to 1 a second" in saved.one(id="limits").text


def test_shortening_retention_asks_first(product, admin):
    product.book()
    product.advance(10 * DAY)
    question = admin.get("/console/settings").press("Save", retention_days="9")
    assert "1 finished push will be deleted" in question.one(role="alert").text
    question.press("Save")
    assert product.ok("GET", "/v1/settings")["retention_days"] == 90
    question.press("Delete older history")
    assert product.ok("GET", "/v1/settings")["retention_days"] == 9


def test_categories_and_caps_are_added_edited_and_removed(product, admin):
    def stored():
        return product.ok("GET", "/v1/settings")["categories"]

    empty = admin.get("/console/settings")
    refused = empty.press("Save the category", category_name="ñ!", cap_max="x", cap_length="8")
    assert all(refused.error(field) for field in ("category_name", "cap_max", "cap_length"))
    page = refused.press("Save the category", category_name=" Big Sales ", cap_max="3", cap_length="2")
    assert stored() == {"big-sales": {"default": True, "cap": {"max": 3, "per_seconds": 2 * DAY}, "quiet_hours": None}}
    assert "On unless turned off · At most 3 in 2 d" in page.one(id="category-big-sales").text
    assert empty.press("Save the category", category_name="big-sales").status == 409

    editing = page.follow("Edit")
    page = editing.press("Save the category", cap_max="", category_default="no")
    assert editing.press("Save the category", cap_max="5").status == 409
    assert stored() == {"big-sales": {"default": False, "cap": None, "quiet_hours": None}}
    page.press("Remove big-sales")
    assert stored() == {}


def test_a_restore_shows_on_every_page_and_lists_what_to_review(product, admin):
    product.settings(paused=True)
    id = product.book(name="Sale")
    product.ok("POST", "/v1/restore-check")
    assert "The database was restored" in admin.get("/console").press("Sign in", key="local").text
    assert "Start sending" not in admin.get("/console/settings").text
    product.advance(1)
    page = admin.get("/console/settings")
    assert "Sale" in page.one(id="restore").text and "who opted out" in page.one(id="restore").text
    page.press("Start sending")
    product.advance(10)
    assert "restored" not in admin.get("/console/settings").text
    assert (product.get(id)["paused_by"], product.seen()) == ("restore", {})


def test_a_stop_lists_all_that_it_holds(product, admin):
    product.without_chores().settings(paused=True)
    assert "No booked push is due yet" in admin.get("/console/settings").one(id="held").text
    product.book(name="Due")
    product.book(name="Later", in_seconds=DAY)
    product.book(name="Draft", paused=True)
    register(product, "ok-1", time_zone="Asia/Tokyo")
    product.book({"all": True}, 6 * HOUR, name="Local", time_zone="UTC", delivery={"local_time": True})
    schedule(product, "* * * * *")
    put_trigger(product, "cart", "cart")
    product.advance(61)
    held = admin.get("/console/settings").one(id="held")
    assert sorted(it.text for it in held.all("bdi")) == ["Due", "Local"]
    assert "Runs of 1 schedule" in held.text and held.all(id="held-triggers") and not held.all(id="more-held")
    for _ in range(10):
        product.book()
    every = admin.get("/console/settings?live=sending").follow("See every push that is held")
    assert len([it for it in every.all("li") if it.attributes.get("id", "").startswith("row-")]) == 12


def test_saving_undoes_no_change_to_a_field_that_was_left_alone(product, admin):
    product.settings(categories={"news": {}})
    page = admin.get("/console/settings?category=news")
    cap = {"max": 2, "per_seconds": DAY}
    product.settings(max_per_second=500, categories={"news": {"cap": cap}})
    page.press("Save", max_per_second="9,000", max_workers="3")
    page.press("Save the category", category_default="no")
    saved = product.ok("GET", "/v1/settings")
    assert (saved["max_per_second"], saved["max_workers"]) == (500, 3)
    assert saved["categories"]["news"] == {"default": False, "cap": cap, "quiet_hours": None}
    assert "Someone else has changed its cap" in page.press("Save the category", cap_max="9").text
    assert page.press("Save the category", category_was="{").status == 409
    product.settings(categories={"news": None})
    assert (page.press("Save the category").status, product.settings()["categories"]) == (409, {})


def test_an_empty_inbox_says_that_a_restart_empties_it(admin):
    assert "a restart empties it" in admin.get("/console/inbox").one(id="inbox").text
