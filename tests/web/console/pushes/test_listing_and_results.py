import csv
import io
import itertools
from datetime import timedelta
from zoneinfo import ZoneInfo, available_timezones

from tests.support.product import DAY, HOUR, tokens

HOSTILE = '<script>alert(1)</script>"><img src=x>{{7*7}}'


def listed(page):
    """Names, by the heading of their day."""
    sections = [section for section in page.one(id="days").all("section") if section.all("ul")]
    return {section.one("h2").text: [name.text for name in section.all("strong")] for section in sections}


def names(page):
    return [name for day in listed(page).values() for name in day]


def rows(reply):
    return list(csv.DictReader(io.StringIO(reply.text)))


def test_reservations_are_listed_by_day_in_the_viewers_zone(product, editor):
    year = product.now().year + 2
    for name, hour in (("Late", 16), ("Early", 14)):
        product.book(send_at=f"{year}-07-01T{hour}:00Z", name=name)
    page = editor.get("/console")
    assert list(listed(page).values()) == [["Early", "Late"]]
    page = page.press("Set", zone="asia/tokyo")
    assert {day[4:]: names for day, names in listed(page).items()} == {
        f"1 Jul {year}": ["Early"],
        f"2 Jul {year}": ["Late"],
    }
    assert [time.text for time in page.all("time")] == ["23:00", "01:00"]
    assert names(page.press("Filter", day=f"{year}-07-02")) == ["Late"]
    assert "Times are in America/New_York." in page.press("Set", zone="new york").text
    assert "That time zone is not known" in page.press("Set", zone="Atlantis").one(role="alert").text


def test_filters_find_the_past_a_status_and_gaurun_batches(product, editor):
    product.book(name="Gone")
    product.verb(product.book(in_seconds=DAY, name="Dropped"), "cancel")
    product.ok("POST", "/push", {"notifications": [{"token": ["ok-1"], "platform": 2, "message": "Event"}]})
    product.advance(HOUR)
    upcoming = editor.get("/console")
    past = upcoming.follow("Past")
    assert (names(upcoming), names(past)) == (["Dropped"], ["Gone"])
    assert names(past.press("Filter", status="cancelled")) == ["Dropped"]
    assert len(names(past.press("Filter", origin="all"))) == 2
    (batch,) = past.press("Filter", origin="gaurun").one(id="days").all("a")
    assert "Gaurun batch" in editor.get(batch["href"]).text
    assert editor.get(f"{batch['href']}/edit").status == 409


def test_a_long_list_carries_on_where_it_stopped(product, editor):
    for number in range(51):
        product.book(in_seconds=DAY + number, name=str(number))
    first = editor.get("/console")
    assert (names(first), names(first.follow("Later"))) == ([str(number) for number in range(50)], ["50"])


def test_bad_addresses_get_a_page_that_says_what_is_wrong(editor):
    for query in ("?status=odd", "?day=9999-12-31", "?cursor=x", "?schedule=%00", "/schedules?cursor=x"):
        assert "couldn't be read, so it is shown without" in editor.get(f"/console{query}").one(id="ignored").text
    for path in ("/console", "/console/schedules"):
        assert editor.get(path, params={"name": "x" * 201}).one("input", name="name")["value"] == "x" * 200
    for path in ("/reservations/none", "/reservations/%00/edit", "/schedules/none", "/reservations/x/cancel"):
        assert editor.get(f"/console{path}").status == 404


def test_a_send_under_way_is_one_tap_from_being_stopped(product, editor):
    id = product.book(tokens(40), delivery={"spread_seconds": HOUR})
    product.advance(HOUR / 4)
    page = editor.get("/console").press("Pause")
    sent = len(product.seen())
    product.advance(HOUR / 4)
    assert 0 < sent == len(product.seen()) < 40
    assert "Paused by ann in the console." in editor.get("/console").one(id="active").text
    assert product.get(page.press("Resume sending").id)["status"] == "sending"
    page.press("Cancel this push")
    product.advance(HOUR)
    assert product.counts(id) == {"accepted": sent, "skipped": 40 - sent}
    assert page.press("Resume sending").status == 409
    assert not editor.get("/console").one(id="active").all()


def test_a_finished_send_shows_counts_reasons_a_chart_and_each_recipient(product, editor):
    gone = tokens(2, "unregistered")
    id = product.book(tokens(120) + gone + tokens(1, "mismatch"))
    product.advance(60)
    page = editor.get(f"/console/reservations/{id}")
    assert (page.one(id="count-accepted").text, page.one(id="count-failed").text) == ("120", "3")
    reasons = [(row.one("code").text, row.all("td")[-1].text) for row in page.one(id="reasons").all("tr")]
    assert reasons == [("UNREGISTERED", "2"), ("SENDER_ID_MISMATCH", "1")]
    assert sum(int(bar.text.split()[1]) for bar in page.one(id="rate").all("rect")) == 123
    assert "data-live" not in page.one(id="progress").attributes, "its counts are final"

    found = page.press("Look up", text=f" {gone[1]} ")
    assert found.one(id="results").one("code")["title"] == gone[1]
    assert gone[1] not in found.path
    assert "We can't tell whether it was for them" in page.press("Look up", text="other").text
    assert len(page.follow("Failed 3").one(id="results").all("code")) == 3
    everyone = page.follow("List all")
    assert [len(it.one(id="results").all("code")) for it in (everyone, everyone.press("More"))] == [100, 23]


def test_a_send_of_many_shards_downloads_whole_or_in_parts_and_is_searched_to_its_end(product, editor):
    # Each offset and kind of address gets a shard of its own, which is far quicker than 250,000 recipients.
    send_at = product.now() + timedelta(days=2)
    zones = {
        send_at.astimezone(ZoneInfo(name)).utcoffset(): name for name in sorted(available_timezones()) if "/" in name
    }
    kinds = itertools.product(zones.values(), ("token", "fid", "apns_token"))
    devices = [{kind: f"{number:064x}", "time_zone": zone} for number, (zone, kind) in enumerate(kinds)]
    addresses = [f"{number:064x}" for number in range(len(devices))]
    product.ok("POST", "/v1/devices", {"devices": devices})
    id = product.book({"all": True}, send_at=send_at.isoformat(), time_zone="UTC", delivery={"local_time": True})
    product.advance_to(product.get(id)["starts_at"])
    page = editor.get(f"/console/reservations/{id}")
    parts = [editor.csv(link["href"]) for link in page.all("a") if link.text.startswith("Part")]
    whole = editor.csv(f"/console/reservations/{id}/results.csv")
    in_order = [row["address"] for row in rows(whole)]
    assert sorted(in_order) == addresses
    assert "Content-Length" not in whole.headers
    assert len(parts) == 2
    assert [row["address"] for part in parts for row in rows(part)] == in_order
    assert page.press("Look up", text=in_order[-1]).one(id="results").one("code")["title"] == in_order[-1]


def test_users_text_stays_text_in_pages_and_csv(product, editor):
    product.ok("POST", "/v1/devices", {"devices": [{"token": "ok-<script>", "user_id": "=1+1", "tags": [HOSTILE]}]})
    message = {"notification": {"title": HOSTILE, "body": f"</textarea>{HOSTILE}"}, "data": {HOSTILE: HOSTILE}}
    fields = {"to": {"segment": {"tags": [HOSTILE]}}, "message": message, "name": HOSTILE, "template": False}
    sent, ahead = product.book(**fields), product.book(in_seconds=DAY, **fields)
    schedule = product.ok("POST", "/v1/schedules", fields | {"cron": "0 0 1 1 *", "time_zone": "UTC"})["id"]
    product.verb(ahead, "pause")
    product.advance(5)
    paths = ["", "?view=past", "/inbox", "/schedules", f"/schedules/{schedule}", f"/reservations/{sent}"]
    for path in [*paths, f"/reservations/{sent}/results", f"/reservations/{ahead}/edit"]:
        page = editor.get(f"/console{path}")
        assert HOSTILE in page.text, path
        assert (page.one("body").all("script"), page.all("img", src="x")) == ([], []), path
    page = editor.get(f"/console/reservations/{sent}").press("Look up", text="=1+1")
    assert page.one(id="results").one("code").text == "ok-<script>"
    assert [row["user_id"] for row in rows(editor.csv(f"/console/reservations/{sent}/results.csv"))] == ["'=1+1"]


def test_search_finds_a_push_by_name_or_text_and_filters_last_through_a_visit_to_it(product, editor):
    for name, seconds in (("Spring news", None), ("Autumn news", DAY), ("Other", DAY)):
        product.book(tokens(2) + tokens(1, "mismatch"), in_seconds=seconds, name=name)
    product.advance(60)
    found = editor.get("/console").press("Filter", name=" NEWS ")
    assert names(found) == ["Autumn news", "Spring news"]
    assert len(names(found.press("Filter", name="today only"))) == 3
    push = editor.get(found.press("Filter", status="sent").one(id="days").one("a")["href"])
    assert names(editor.get(push.one("a", **{"class": "back"})["href"])) == ["Spring news"]
    download = next(link["href"] for link in push.follow("Failed 1").all("a") if link.text == "CSV")
    assert [row["outcome"] for row in rows(editor.csv(download))] == ["failed"]


def test_a_button_pressed_after_the_session_has_ended_does_nothing_and_signing_in_leads_back(product, editor):
    page = editor.get(f"/console/reservations/{product.book(in_seconds=HOUR)}")
    editor.http.cookies.clear()
    editor.http.headers["Referer"] = product.url + page.path
    door = page.press("Pause")
    assert "nothing was changed" in door.one(role="alert").text
    assert door.press("Sign in", key="write-key").path == page.path
    assert product.get(page.id)["status"] == "enqueued"


def test_what_is_urgent_comes_first_however_many_later_pushes_are_paused(product, editor):
    for number in range(13):
        product.book(in_seconds=DAY + number, paused=True)
    half_sent = product.book(tokens(40), delivery={"spread_seconds": HOUR})
    product.advance(HOUR / 4)
    product.verb(half_sent, "pause")
    active = editor.get("/console").one(id="active")
    assert [card["id"] for card in active.all("article")] == [f"active-{half_sent}"]
    assert "13 upcoming pushes are paused or drafts" in active.text


def test_the_inbox_shows_whom_a_topic_push_reaches(product, editor):
    for address in (HOSTILE, *(f"ok-{number}" for number in range(100))):
        product.fcm.topics.change("news", address, subscribe=True)
    for topic in ("news", "empty"):
        product.book({"topic": topic})
    product.advance()
    page = editor.get("/console/inbox")
    for text in ("Reaches 101 subscribers", HOSTILE, "These are the first 100.", "Reaches no subscriber"):
        assert text in page.text
    assert page.one("body").all("script") == []
