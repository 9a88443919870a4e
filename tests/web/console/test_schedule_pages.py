from datetime import timedelta

from tests.support.product import DAY, HOUR, MESSAGE, tokens


def schedule(product, *, in_hours, **fields):
    """Daily."""
    first = product.now() + timedelta(hours=in_hours)
    body = {"cron": f"{first.minute} {first.hour} * * *", "time_zone": "UTC", "to": {"tokens": tokens(1)}}
    return product.ok("POST", "/v1/schedules", body | {"message": MESSAGE} | fields)["id"]


def test_a_run_that_the_stop_holds_is_listed_and_can_be_cancelled(product, admin):
    id = schedule(product, in_hours=1)
    admin.get("/console/settings").press("Stop all")
    product.advance(2 * HOUR)
    for path in ("", "/schedules", f"/schedules/{id}", "/settings"):
        page = admin.get(f"/console{path}")
        assert " out as soon as sending is started" in page.one(id=f"waiting-{id}").text
    after = page.press("Cancel this run")
    assert not after.all(id=f"waiting-{id}")
    assert after.one(id="history").all("li")[0].text.startswith("Cancelled by local")
    assert page.press("Cancel this run").status == 200
    page.press("Start sending")
    product.advance(HOUR)
    assert not product.seen()
    product.advance(DAY)
    assert product.seen().total() == 1


def test_so_is_a_run_that_quiet_hours_hold(product, editor):
    quiet = {"from": f"{product.now():%H:%M}", "to": f"{product.now() + timedelta(hours=4):%H:%M}"}
    kept, dropped = (schedule(product, in_hours=1, name=name, delivery={"quiet_hours": quiet}) for name in "ab")
    product.advance(2 * HOUR)
    assert "after quiet hours" in editor.get("/console").one(id=f"waiting-{kept}").text
    editor.get(f"/console/schedules/{dropped}").press("Cancel this run")
    product.advance(3 * HOUR)
    assert [run["schedule_id"] for run in product.items("/v1/reservations")] == [kept]
    assert product.seen().total() == 1


def test_a_second_tap_on_pause_changes_nothing_and_no_run_is_promised_that_will_not_happen(product, editor):
    paused, ended = (
        schedule(product, in_hours=1, name="Digest"),
        schedule(product, in_hours=1, until=product.after(2 * HOUR)),
    )
    page = editor.get(f"/console/schedules/{paused}")
    assert len(page.one(id="next-runs").all("tr")) == 5
    page.press("Pause")
    page = page.press("Pause")
    assert product.ok("GET", f"/v1/schedules/{paused}")["status"] == "paused"
    assert page.question_about(f"/console/schedules/{paused}/resume").all("button"), "Resume asks first"
    product.advance(3 * HOUR)
    for id in (paused, ended):
        assert not editor.get(f"/console/schedules/{id}").one(id="next-runs").all("tr")
    listed = editor.get("/console/schedules")
    assert "Next" not in listed.one("ul").text
    assert [row["id"] for row in listed.press("Search", name="DIGEST").all("li")] == [f"row-{paused}"]


def test_a_draft_is_called_one_until_it_is_started_which_says_when_and_to_how_many(product, editor):
    product.ok("POST", "/v1/devices", {"devices": [{"token": token} for token in tokens(3)]})
    id = schedule(product, in_hours=1, paused=True, to={"all": True})
    assert editor.get("/console/schedules").one(id=f"row-{id}").text.endswith("Draft")
    page = editor.get(f"/console/schedules/{id}")
    assert "paused" not in page.one(id="next-runs").text
    assert page.one(id="copy")["href"] == f"/console/new-schedule?copy={id}"
    question = page.follow("Start it…")
    page = question.press("Start this schedule")
    first = page.one(id="next-runs").all("td")[0].text
    assert f"To 3 devices, as things stand now When {first}" in question.one(id="release").text
    assert page.press("Pause").follow("Schedules").one(id=f"row-{id}").text.endswith("Paused")
