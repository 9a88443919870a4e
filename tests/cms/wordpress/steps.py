"""What the checks have in common."""

import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from tests.cms.wordpress.hook import SECRET
from tests.support.product import DAY

TITLE = "Bridge reopens"
# WordPress publishes at once what is due within a minute, and a test can't wait that long.
SCHEDULE_ANY_TIME = (
    "add_filter('wp_insert_post_data', fn ($post, $given) => ['post_status' => $given['post_status']] + $post, 10, 2);"
)


def in_tokyo(seconds):
    """As the editors write a time: on the site's clocks, with no offset."""
    return f"{datetime.now(ZoneInfo('Asia/Tokyo')) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}"


def seconds_taken(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def published_before_connecting(admin, hook, **fields):
    assert "Disconnected." in admin.save_settings(url="")
    post = admin.create(**fields)
    admin.save_settings(url=hook.url, secret=SECRET)
    return post


def age(site, post, days):
    """As if all that has happened to the post had been that many days ago."""
    site.sql(f"""
        UPDATE wp_posts SET post_date = post_date - INTERVAL {days} DAY WHERE ID = {post};
        UPDATE wp_posts SET post_date_gmt = post_date - INTERVAL 9 HOUR WHERE ID = {post} AND post_date_gmt > 0;
        UPDATE wp_pushahead_posts SET live_since = live_since - {days * DAY} WHERE post_id = {post} AND live_since
    """)


def quick_edit_with_date(admin, post, **fields):
    """The form always sends the date that it shows, and from then on a draft keeps that date."""
    date = re.split("[-T:]", admin.rest("GET", f"posts/{post}")["date"])
    parts = dict(zip(("aa", "mm", "jj", "hh", "mn", "ss"), date, strict=True))
    admin.quick_edit(post, edit_date="true", **parts, **fields)
