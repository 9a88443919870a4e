from tests.support.approval import by
from tests.support.reservations import titled
from tests.support.schedules import schedule_body


def page_of(path):
    return path.replace("/v1", "/console")


def path_of(page):
    return page.path.partition("?")[0].replace("/console", "/v1")


def hourly(product, to, key="author", **fields):
    body = schedule_body("0 * * * *", to=to, message=titled("Hourly"), **fields)
    return "/v1/schedules/" + by(product, key, "POST", "/v1/schedules", body)["id"]
