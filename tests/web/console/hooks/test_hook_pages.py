"""The list of hooks, a hook's deliveries, and how its pushes read on other pages."""

from io import BytesIO
from zipfile import ZipFile

from werkzeug.test import Client

from pushahead.cms.vendors import VENDORS
from pushahead.web.api.app import api_app
from tests.support.cms import call_hook, put_hook, save, sync, wanted
from tests.support.product import DAY, HOUR, MINUTE
from tests.web.console.form.filling import agreed, shown

HOOK, PUSH = "/console/hooks/news", "/console/reservations/news:42"
TO_ONE = {"to": {"tokens": ["ok-1"]}}
ODD_TITLE = "<img src=x> Use {{ first_name }}"


def deliveries(page):
    return page.one(id="deliveries").all("li")


def hrefs(element):
    return [link["href"] for link in element.all("a")]


def test_only_an_admin_is_shown_hooks(product, admin, editor):
    put_hook(product)
    assert "Hooks" in admin.get("/console/schedules").one("header").text
    assert "Hooks" not in editor.get("/console/schedules").one("header").text
    for path in ("/console/hooks", "/console/new-hook", HOOK, f"{HOOK}/edit", f"{HOOK}/secret", f"{HOOK}/deliveries"):
        assert (admin.get(path).status, editor.get(path).status) == (200, 403), path


def test_each_delivery_says_what_it_led_to_and_why(product, admin):
    put_hook(product, only_if="entry.desk != 'ads'")
    assert "No call in the last week" in admin.get("/console/hooks").one(id="row-news").text
    assert [it.text for it in admin.get(HOOK).one(id="steps").all("li")] == list(VENDORS["generic"].steps)
    soon = product.after(HOUR)
    for call in (
        lambda: save(product, 2, soon, {"title": ODD_TITLE}),
        lambda: save(product, 1, soon),
        lambda: save(product, 3, soon, published=False),
        lambda: save(product, 1, soon, {"title": "Buy", "desk": "ads"}, id="43"),
        lambda: save(product, 1, soon, {"name": "No title"}, id="44"),
        lambda: call_hook(product, b"<b>"),
    ):
        call()
        product.advance(1)
    unread, untitled, advert, withdrawn, late, booked = deliveries(admin.get(HOOK))
    assert booked.text.startswith(f"Booked{ODD_TITLE}") and not booked.all("img")
    assert late.text.startswith("Out of date") and "A later save has been seen" in late.text
    assert withdrawn.text.startswith("Withdrawn") and "The entry is not published." in withdrawn.text
    assert advert.text.startswith("No push") and "doesn't meet the hook's condition" in advert.text
    assert "The title reads entry.title," in untitled.text and "out with “Only if”." in untitled.text
    assert unread.text.startswith("Failed") and "not JSON" in unread.text
    assert (hrefs(booked), hrefs(advert)) == ([PUSH], [])
    assert admin.get("/console/hooks").one(id="row-news").text.endswith("Failed")


def test_deliveries_come_in_pages(product, admin):
    put_hook(product)
    for number in range(21):
        save(product, 1, None, published=False, id=str(number))
    first = admin.get(HOOK)
    older = first.follow("Older")
    assert len({it["id"] for it in deliveries(first) + deliveries(older)}) == 21 == len(deliveries(first)) + 1
    assert len(deliveries(admin.get(older.one(id="deliveries")["data-live"]))) == 1


def test_a_delivery_outlasts_its_push(product, admin):
    product.settings(retention_days=1)
    put_hook(product, booking=TO_ONE)
    save(product, 1, None)
    product.advance(3 * DAY)
    assert admin.get(PUSH).status == 410
    assert [hrefs(it) for it in deliveries(admin.get(HOOK))] == [[]]


def test_a_wordpress_hook_offers_the_plugin(product, admin):
    put_hook(product)
    assert "Download the plugin" not in admin.get(HOOK).text
    put_hook(product, cms="wordpress")
    (path,) = [link["href"] for link in admin.get(HOOK).all("a") if link.text == "Download the plugin"]
    reply = admin.http.get(admin.url + path)
    assert reply.headers["Content-Disposition"] == "attachment; filename=pushahead.zip"
    assert "pushahead/pushahead.php" in ZipFile(BytesIO(reply.content)).namelist()


def test_with_no_gateway_it_says_what_to_do(product):
    put_hook(product)
    deployed = Client(api_app(product.local.cloud))
    for path in (HOOK, "/console/hooks"):
        text = deployed.get(path, headers={"Authorization": "Bearer local"}).text
        assert "app_gateway = true" in text and "/v1/app/hooks" not in text


def test_the_history_words_a_hooks_changes_and_links_only_to_what_can_be_opened(product, admin, editor):
    put_hook(product)
    product.advance(1)
    put_hook(product, cms="ghost", secret="another-long-secret", delay_seconds=300, booking={"paused": True})
    edited, created = admin.get("/console/history").one(id="history").all("li")
    assert created.text.startswith("Hook created by local") and hrefs(created) == [HOOK]
    assert [line.text for line in edited.all("p")[1:]] == [
        "CMS: from Any other CMS to Ghost",
        "Delay: from 1 min to 5 min",
        "Hold each push as a draft: from no to yes",
        "Secret: replaced",
    ]
    assert hrefs(editor.get("/console/history").one(id="history")) == []

    product.advance(1)
    page = admin.get(HOOK)
    assert all("The hook is deleted" in page.press("Delete this hook").text for _ in range(2))
    history = admin.get("/console/history").one(id="history")
    assert history.all("li")[0].text.startswith("Hook deleted") and "news" in history.text and hrefs(history) == []


def test_a_push_names_its_entry_and_its_hook(product, admin, editor):
    put_hook(product)
    save(product, 1, product.after(HOUR), {"title": ODD_TITLE, "url": 'https://example.com/"tea'})
    page = admin.get(hrefs(admin.get("/console").one(id="row-news:42"))[0])
    assert (page.one(id="entry").text, hrefs(page.one(id="entry"))) == (ODD_TITLE, ['https://example.com/"tea'])
    assert "by the hook “news”" in page.one(id="details").text and "looks like a template" not in page.text
    assert page.one(id="counts").text.startswith("Subscribers")
    assert (hrefs(page.one(id="hook")), hrefs(editor.get(PUSH).one(id="hook"))) == ([HOOK], [])

    save(product, 2, product.after(HOUR), {"title": "Tea", "url": "javascript:alert(1)"})
    product.ok("DELETE", "/v1/hooks/news")
    assert hrefs(admin.get(PUSH).one(id="details")) == []


def test_a_push_that_its_post_withdrew_says_so(product, editor):
    sync(product, 1, wanted("Tea", product.after(HOUR)))
    assert "follows a post in a CMS" in editor.get("/console/reservations/post-42/edit").text
    sync(product, 2, None)
    assert editor.get("/console/reservations/post-42").one(id="reason").text.startswith("Its post withdrew it")
    product.verb("post-42", "cancel")
    assert editor.get("/console/reservations/post-42").one(id="reason").text.startswith("Cancelled by")


def test_a_draft_with_braces_is_edited_released_and_copied_as_it_is_written(product, admin, editor):
    product.ok("POST", "/v1/devices", {"devices": [{"token": "ok-1", "attributes": {"first_name": "Ann"}}]})
    put_hook(product, booking={"to": {"all": True}, "paused": True})
    save(product, 1, None, {"title": ODD_TITLE})
    product.advance(10 * MINUTE)
    assert "It waits as a draft." in deliveries(admin.get(HOOK))[0].text
    assert "hook:" not in editor.get("/console").one("main").text
    draft = editor.get(PUSH)
    assert draft.one(id="reason").text.startswith("Saved as a draft by the hook “news”.")
    form = draft.follow("Edit")
    assert "This is a draft" in form.text
    agreed(form.press("Save changes", body="Edited")).follow("Book it…").press("Book this draft")
    product.advance(MINUTE)
    agreed(editor.get(PUSH).follow("Book a copy").press("Book", when="now"))
    product.advance(MINUTE)
    assert shown(product) == [{"title": ODD_TITLE, "body": "Edited"}] * 2
