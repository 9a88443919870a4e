"""Publishing, editing and taking back a post."""

import re

import pytest

from tests.cms.wordpress.steps import (
    TITLE,
    age,
    in_tokyo,
    quick_edit_with_date,
)
from tests.support.product import DAY, HOUR


def test_publishing_pushes_once_after_the_delay(admin, hook, site, either_server):
    post = admin.create(content="<p>Traffic is moving.</p>")
    assert hook.titles(after=30) == []
    is_ticked, status = admin.box(post)
    saved_at = re.fullmatch(r"As of the save at (.+): The push is booked\.", status)[1]
    assert is_ticked and in_tokyo(-30) < saved_at.replace(" ", "T") <= in_tokyo(0)
    [message] = hook.messages()
    assert message["notification"] == {"title": TITLE, "body": "Traffic is moving."}
    assert message["data"]["link"] == admin.rest("GET", f"posts/{post}")["link"]


@pytest.mark.parametrize("role", ["admin", "author"])  # WordPress escapes what an author writes.
def test_text_arrives_as_the_reader_sees_it(request, hook, role):
    title = 'Tea & {{ cake }} <3 "x" 🍰'
    content = """<!-- wp:paragraph --><p>Sco<b>nes</b>&nbsp;&amp;amp; jam</p><!-- /wp:paragraph -->[gallery]
        <!-- wp:paragraph --><p>1 &lt; 2<br>お茶</p><!-- /wp:paragraph -->
        <!-- wp:more --><!--more--><!-- /wp:more --><!-- wp:paragraph --><p>For subscribers</p><!-- /wp:paragraph -->"""
    request.getfixturevalue(role).create(title=title, content=content)
    assert hook.messages()[0]["notification"] == {"title": title, "body": "Scones &amp; jam 1 < 2 お茶"}


def test_a_summary_has_the_posts_words_but_no_embeds_or_shortcodes(admin, hook):
    def as_list(*items):
        blocks = "".join(f"<!-- wp:list-item --><li>{item}</li><!-- /wp:list-item -->" for item in items)
        return f"<!-- wp:list --><ul>{blocks}</ul><!-- /wp:list -->"

    prose = "[Updated] It is open [sic] [1], says https://example.com/a"
    summaries = {
        as_list("One" + as_list("Two"), "Three"): "One Two Three",
        "https://example.com/film?v=1\r\n\r\nOpen.<p>https://example.com/song</p>": "Open.",
        '[vc_row][box][form-7 id="1"]Open.[vc_separator][/box][/vc_row]': "Open.",
        prose: prose,
    }
    for content in summaries:
        admin.create(content=content)
    assert sorted(message["notification"]["body"] for message in hook.messages()) == sorted(summaries.values())


def test_the_entry_has_what_is_saved_after_the_post_itself(admin, hook, site):
    hook.define(only_if="entry.categories contains '速報'")
    category, tag = admin.rest("POST", "categories", name="速報"), admin.rest("POST", "tags", name="Roads")
    image = site.php("return wp_insert_attachment(['post_mime_type' => 'image/png'], 'bridge.png');")
    admin.create(title="Not breaking")
    terms = {"categories": [category["id"]], "tags": [tag["id"]]}
    admin.create(slug="bridge", excerpt="In <i>short</i>", sticky=True, featured_media=image, **terms)
    assert hook.titles() == [TITLE]
    assert hook.calls[-1]["entry"] == {
        "title": TITLE,
        "summary": "In short",
        "url": f"{site.url}/bridge/",
        "image": f"{site.url}/wp-content/uploads/bridge.png",
        "type": "post",
        "slug": "bridge",
        "status": "publish",
        "categories": ["速報"],
        "tags": ["roads"],
        "author": "News & Views",
        "sticky": True,
    }


def test_an_edit_mends_a_waiting_push_and_never_sends_another(admin, hook):
    post = admin.create(title="Bridge reopnes")
    hook.wait()
    admin.update(post, title=TITLE)
    assert hook.titles() == [TITLE]
    admin.update(post, title="Bridge is open", date=in_tokyo(0))
    admin.update(post, status="draft")
    admin.update(post, status="publish")
    assert hook.titles(after=HOUR) == [TITLE]
    assert "only once" in admin.box(post)[1]


TAKING_BACK = {
    "unpublish": lambda admin, post: admin.update(post, status="draft"),
    "make private": lambda admin, post: admin.update(post, status="private"),
    "add a password": lambda admin, post: admin.update(post, password="members"),
    "untick": lambda admin, post: admin.update(post, pushahead_send=False),
    "trash": lambda admin, post: admin.rest("DELETE", f"posts/{post}"),
    "delete": lambda admin, post: admin.rest("DELETE", f"posts/{post}?force=true"),
}


@pytest.mark.parametrize("way", TAKING_BACK)
def test_taking_a_post_back_cancels_its_push(admin, hook, way):
    published, scheduled = admin.create(), admin.create("future", date=in_tokyo(HOUR))
    admin.create(title="Left alone")
    hook.wait()
    for post in (published, scheduled):
        TAKING_BACK[way](admin, post)
    assert hook.titles(after=2 * HOUR) == ["Left alone"]
    assert [call["entry"] for call in hook.calls[3:]] == [{}, {}]


def test_a_post_that_was_taken_back_is_pushed_when_it_returns(admin, hook, site):
    post = admin.create(title="Too soon")
    hook.wait()
    admin.rest("DELETE", f"posts/{post}")
    assert hook.titles() == []
    age(site, post, days=7)
    admin.update(post, status="draft")
    admin.update(post, status="publish", title=TITLE)
    assert hook.titles() == [TITLE]


@pytest.mark.parametrize("hidden", [{"status": "private"}, {"password": "review"}])
def test_a_post_that_was_hidden_for_days_is_news_when_it_goes_public(admin, hook, site, hidden):
    post, ticked_later = admin.create(**hidden), admin.create(title="Ticked later", pushahead_send=False, **hidden)
    for each in (post, ticked_later):
        age(site, each, days=2)
        admin.update(each, content="Reviewed")
        admin.update(each, status="publish", password="")
    admin.update(ticked_later, pushahead_send=True)
    assert sorted(hook.titles()) == [TITLE, "Ticked later"]


def test_a_draft_is_news_though_a_quick_edit_has_given_it_an_old_date(admin, hook, site):
    edited, published = admin.create("draft", "Edited"), admin.create("draft", "Published")
    quick_edit_with_date(admin, edited, _status="draft")
    for post in (edited, published):
        age(site, post, days=2)
    admin.update(edited, status="publish")
    quick_edit_with_date(admin, published, _status="publish")
    assert sorted(hook.titles()) == ["Edited", "Published"]


def test_a_draft_whose_wrong_date_was_mended_is_news(admin, hook):
    post = admin.create("draft", date=in_tokyo(-365 * DAY))
    admin.update(post, status="publish", date=in_tokyo(0))
    assert hook.titles() == [TITLE]
