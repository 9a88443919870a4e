from tests.support.product import MESSAGE
from tests.web.console.visitor import Visitor


def in_next_year(product):
    """A reader in Tokyo, and how to ask for March."""
    reader, year = Visitor(product.url, "read-key"), product.now().year + 1
    reader.http.cookies.set("pushahead_zone", "Asia/Tokyo")
    return reader, f"{year}-03"


def book(product, send_at, to, name, **fields):
    return product.book(to, send_at=send_at, name=name, **fields)


def crowded(page):
    return {
        it["id"][-2:]: it.one("strong").text for it in page.all("div") if "crowded" in it.attributes.get("class", "")
    }


def test_a_month_has_bookings_and_runs_by_the_viewers_days_and_marks_the_crowded(product):
    reader, month = in_next_year(product)
    schedule = {"time_zone": "Asia/Tokyo", "to": {"all": True}, "message": MESSAGE}
    product.ok("POST", "/v1/schedules", schedule | {"cron": "0 9 10,11,12 3 *", "name": "Digest"})
    paused = product.ok("POST", "/v1/schedules", schedule | {"cron": "0 9 * * *", "name": "Resting"})
    product.ok("POST", f"/v1/schedules/{paused['id']}/pause")
    product.ok("POST", "/v1/schedules", schedule | {"cron": "0 * 20 3 *", "name": "Hourly"})
    book(product, f"{month}-09T15:00:00Z", {"topic": "news"}, "<b>Sale</b>")
    book(product, f"{month}-11T03:00:00Z", ["ok-ann"], "Reminder")
    product.verb(book(product, f"{month}-12T03:00:00Z", {"all": True}, "Dropped"), "cancel")
    book(product, f"{month}-13T03:00:00Z", {"all": True}, "Unsure", paused=True)

    page = reader.get(f"/console/calendar?month={month}")
    assert "draft Unsure" in page.one(id=f"day-{month}-13").text
    assert crowded(page) == {"10": "2 bulk", "20": "6+ bulk"}
    entries = [it.text for it in page.one(id=f"day-{month}-10").all("a")]
    assert entries == ["00:00 <b>Sale</b>, bulk", "09:00 recurring Digest, bulk"]
    assert "cancelled Dropped" in page.one(id=f"day-{month}-12").text
    assert "Resting" not in page.text
    assert "Nothing is booked" in page.follow("Later").text
    assert "shown without: month" in reader.get("/console/calendar?month=March").one(id="ignored").text


def test_many_pushes_to_one_person_each_do_not_hide_a_days_bulk_pushes(product, monkeypatch):
    monkeypatch.setattr("pushahead.web.console.calendar.month.RESERVATIONS_A_DAY", 4)
    reader, month = in_next_year(product)
    for minute in range(5):
        book(product, f"{month}-05T01:0{minute}:00Z", ["ok-ann"], "Reminder")
    for hour, to in enumerate(({"all": True}, {"topic": "news"}, {"condition": "'a' in topics"}), 10):
        book(product, f"{month}-05T{hour}:00:00Z", to, "Sale")
    page = reader.get(f"/console/calendar?month={month}")
    assert crowded(page) == {"05": "3+ bulk"}
    assert page.follow("See the whole day").text.count("Reminder") == 5


def test_a_push_at_local_time_is_shown_at_the_time_on_each_clock(product):
    reader, month = in_next_year(product)
    book(product, f"{month}-05T09:00", {"all": True}, "Sale", time_zone="UTC", delivery={"local_time": True})
    page = reader.get(f"/console/calendar?month={month}")
    assert page.one(id=f"day-{month}-05").one("a").text == "09:00 local time Sale, bulk"
