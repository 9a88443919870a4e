"""Outages, hangs and failures."""

from concurrent.futures import ThreadPoolExecutor

from tests.cms.wordpress.steps import TITLE, in_tokyo, seconds_taken
from tests.support.product import DAY, HOUR, until


def test_a_short_outage_loses_nothing_even_without_cron(admin, hook, either_server):
    deleted = admin.create(title="Deleted")
    hook.wait()
    hook.is_down = True
    admin.create()
    admin.rest("DELETE", f"posts/{deleted}?force=true")
    until(lambda: len(hook.calls) >= 4)
    page = admin.settings_page()
    assert TITLE in page and f"Deleted post {deleted}" in page and "Pushahead is unavailable (503)." in page
    hook.is_down = False
    assert hook.titles() == [TITLE]
    assert "Nothing is waiting." in admin.settings_page()


def test_after_a_long_outage_cron_tries_again_and_ever_less_often(admin, hook, site):
    def run_cron_after(tries):
        site.sql(f"UPDATE wp_pushahead_posts SET tries = {tries}, due_at = UNIX_TIMESTAMP() + 60")
        until(lambda: not site.sql("SELECT 1 FROM information_schema.processlist WHERE id != CONNECTION_ID()"))
        site.sql("UPDATE wp_pushahead_posts SET due_at = UNIX_TIMESTAMP()")
        site.php("wp_schedule_single_event(time() - 1, 'pushahead_retry', [microtime()]);")
        site.run_cron()
        return int(*site.sql("SELECT due_at - UNIX_TIMESTAMP() FROM wp_pushahead_posts"))

    assert site.php("return wp_get_scheduled_event('pushahead_retry')->interval;") == 60
    hook.is_down = True
    admin.create()
    until(lambda: hook.calls)
    assert 120 < run_cron_after(tries=7) <= 128
    assert 290 < run_cron_after(tries=2000) <= 300
    hook.is_down = False
    run_cron_after(tries=2001)
    assert hook.titles() == [TITLE]


def test_saves_stay_quick_while_pushahead_hangs(admin, hook, either_server):
    hook.answering.clear()
    taken_back = admin.create(title="Taken back")
    until(lambda: hook.calls)
    # More saves than PHP-FPM has workers.
    times = [seconds_taken(lambda: admin.create(title="Saved")) for _ in range(6)]
    admin.update(taken_back, status="draft")
    assert max(times) < 3 and min(times) < 0.9 and len(hook.calls) == 1
    hook.answering.set()
    assert hook.titles() == ["Saved"] * 6


def test_a_cancel_does_not_wait_for_a_bulk_edit(admin, hook, site):
    old = [admin.create(date=in_tokyo(-30 * DAY)) for _ in range(2)]
    scheduled = [admin.create("future", date=in_tokyo(HOUR)) for _ in range(3)]
    taken_back = admin.create()
    hook.wait()
    hook.calls.clear()
    hook.answering.clear()
    admin.bulk_edit(scheduled, _status="-1", comment_status="closed")
    until(lambda: hook.calls)
    admin.update(taken_back, status="draft")
    admin.bulk_edit(old, _status="-1", comment_status="closed")
    hook.answering.set()
    assert hook.titles() == []
    assert len(hook.calls) == 6 and hook.calls[1]["id"] == taken_back


def test_a_call_that_times_out_is_repeated_and_pushes_once(admin, hook, site):
    site.add_other_plugin("add_filter('http_request_args', fn ($request) => ['timeout' => 1] + $request);")
    hook.answering.clear()
    admin.create()
    until(lambda: len(hook.calls) == 2)
    hook.answering.set()
    assert hook.titles() == [TITLE] and hook.calls[0] == hook.calls[1]
    assert "timed out" in admin.settings_page()


def test_saves_at_the_same_moment_lose_nothing(admin, hook):
    edited = admin.create(title="Edit")
    with ThreadPoolExecutor(4) as editors:
        saves = [editors.submit(admin.create, title=f"Post {n}") for n in range(6)]
        saves += [editors.submit(admin.update, edited, title=f"Edit {n}") for n in range(6)]
    assert all(save.result() for save in saves)
    last = admin.rest("GET", f"posts/{edited}")["title"]["rendered"]
    assert sorted(hook.titles()) == [last, *(f"Post {n}" for n in range(6))]


def test_a_cancel_still_wins_after_the_database_is_restored(admin, hook, site):
    post = admin.create()
    hook.wait()
    [backup] = site.sql("SELECT version FROM wp_pushahead_posts")
    for title in ("Second", "Third"):
        admin.update(post, title=title)
    hook.wait()
    site.sql(f"UPDATE wp_pushahead_posts SET version = {backup}")
    admin.update(post, status="draft")
    assert hook.titles() == []


def test_a_save_works_though_the_plugin_fails(admin, hook, site):
    site.sql("DROP TABLE wp_pushahead_posts")
    post = admin.create()
    assert admin.rest("GET", f"posts/{post}")["status"] == "publish"
    assert "The database failed" in admin.box(post)[1] and "Press Save to repair it." in admin.settings_page()
    admin.save_settings()
    admin.update(post, title="Repaired")
    assert hook.titles() == ["Repaired"]


def test_a_post_that_cannot_be_read_does_not_hold_up_the_others(admin, hook, site):
    throw = "function ($url, $post) { return $post->post_title === 'Bad' ? intdiv(1, 0) : $url; }"
    site.add_other_plugin(f"add_action('shutdown', fn () => add_filter('post_link', {throw}, 10, 2));")
    bad = admin.create(title="Bad")
    admin.create()
    until(lambda: hook.calls)
    assert "Division by zero" in admin.settings_page()
    admin.update(bad, title="Mended")
    assert sorted(hook.titles()) == [TITLE, "Mended"]
