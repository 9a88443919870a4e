"""`pushahead sync` and `pushahead hooks`."""

import json
import re

from pushahead.cli.cms import CMS_NAMES
from pushahead.cms.vendors import VENDORS
from tests.support.cms import SECRET, call_hook, put_hook, save, wanted
from tests.support.product import HOUR

TEXTS = ("--topic", "news", "--title", "{{ title }}", "--body", "{{ summary }}")
ADD = ("hooks", "add", "news", "--cms", "generic", *TEXTS)
DRAFT = {"id": 1, "version": 1, "published": False}


def test_sync_follows_the_highest_version_from_flags_or_a_file(run, product):
    push = ("--at", product.after(HOUR), "--token", "ok-1")
    assert re.search(
        "Action +booked.*Title +Tae", run("sync", "post-1", "--version", 1, *push, "--title", "Tae").stdout, re.S
    )
    booking = wanted("Coffee", product.after(HOUR))
    whole = json.dumps({"version": 3, "booking": booking})
    edited = run.json("sync", "post-1", "-", "--title", "Tea", input=whole)
    assert (edited["action"], edited["reservation"]["message"]["notification"]["title"]) == ("edited", "Tea")
    assert run.json("sync", "post-1", "-", "--version", 2, input=json.dumps(booking))["action"] == "outdated"
    assert run.json("sync", "post-1", "--version", 4, "--no-push")["reservation"]["status"] == "cancelled"
    assert "cancelled" in run("sync", "post-2", "-", input='{"version": "2027-03-01T11:00Z", "booking": null}').stdout


def test_a_sync_that_is_unclear_cancels_nothing(run, product):
    run("sync", "post-1", "-", "--version", 1, input=json.dumps(wanted("Tea", product.after(HOUR))))
    none = '{"version": 2, "booking": null}'
    for arguments, input, complaint in [
        (("--version", 2), None, "or --no-push"),
        (("-", "--version", 2), "{}", "or --no-push"),
        (("--no-push",), None, "--version"),
        (("--version", 2, "--title", "Tea"), None, "--at"),
        (("--version", 2, "--no-push", "--title", "Tea"), None, "either"),
        (("--version", 2, "--no-push", "--at", "now"), None, "either"),
        (("-", "--title", "Tea"), none, "either"),
        (("-",), '{"version": 2, "booking": false}', "must be an object"),
    ]:
        assert complaint in run("sync", "post-1", *arguments, input=input, exits=2).stderr
    assert product.get("post-1")["status"] == "enqueued"


def test_sync_prints_the_warnings_of_its_push(run):
    push = ("--at", "now", "--token", "ok-1", "--title", "Tea", "--set", "strict=false", "--set", "message.odd=1")
    assert "(unknown_field)" in run("sync", "post-1", "--version", 1, *push).stderr


def test_a_new_hook_prints_its_secret_once_and_keeps_it_when_replaced(run, product):
    printed = run(*ADD).stdout
    [secret] = re.findall(r"^Secret +(whsec_\w{48})$", printed, re.M)
    assert f"{product.url}/v1/app/hooks/news" in printed
    assert all(step in printed for step in VENDORS["generic"].steps)
    assert "Secret" not in run(*ADD, "--delay-seconds", 0, "--only-if", "entry.featured").stdout
    assert call_hook(product, DRAFT, secret=secret).ok
    later = "".join(run(*it).output for it in (("hooks", "show", "news"), ("hooks", "list"), ("history",)))
    assert secret not in later
    assert re.search(r"Only if +entry.featured\nDelay +0 s.*hook edited +news +.*delay_seconds: 60 -> 0", later, re.S)

    renewed = run.json(*ADD, "--new-secret")["secret"]
    assert [call_hook(product, DRAFT, secret=it).status_code for it in (secret, renewed)] == [401, 200]
    assert SECRET not in run(*ADD, env={"PUSHAHEAD_HOOK_SECRET": SECRET}).output
    assert call_hook(product, DRAFT).ok
    run("hooks", "delete", "news")
    assert run.json("hooks", "list") == []


def test_a_wordpress_hook_says_where_its_plugin_is(run, product):
    assert f"{product.url}/console/hooks/news" in run("hooks", "add", "News", "--cms", "WordPress", *TEXTS).stdout


def test_a_secret_that_may_be_lost_with_its_answer_is_explained(run, front):
    front.script = [None, "lose the reply"]
    assert "--new-secret" in run(*ADD, "--retries", 0, exits=1).stderr


def test_every_cms_is_named_and_can_be_added_and_tested(run):
    assert re.split(", | or ", CMS_NAMES) == list(VENDORS)
    for name in VENDORS:
        run("hooks", "add", name, "--cms", name, *TEXTS, *(("--secret", SECRET) if name == "contentful" else ()))
        assert re.search(r"Action +booked.*\nTitle +\w", run("hooks", "test", name).stdout, re.S)
    assert run.json("list") == []


def test_what_show_prints_can_be_added_again_with_a_change(run):
    audience = ("--tag", "a", "--seen-within-days", 30)
    run("hooks", "add", "news", "--cms", "ghost", *audience, "--title", "{{ title }}", "--paused", "--delay-seconds", 5)
    before = run.json("hooks", "show", "news")
    after = run.json("hooks", "add", "news", "-", "--body", "Read it", input=json.dumps(before))
    message = {"notification": {"title": "{{ title }}", "body": "Read it"}}
    assert (after["booking"], after["delay_seconds"]) == (before["booking"] | {"message": message}, 5)
    assert re.search('tags a; seen_within_days 30.*"paused": true', run("hooks", "show", "news").stdout, re.S)


def test_mistakes_are_explained_and_add_no_hook(run):
    for arguments, exits, complaint in [
        (TEXTS, 2, "--cms"),
        (("--cms", "ghost", "--topic", "news"), 2, "--title"),
        (("--cms", "drupal", *TEXTS), 1, "cms:"),
        (("--cms", "Contentful", *TEXTS), 2, "makes its own secret"),
        (("--cms", "ghost", *TEXTS, "--secret", ""), 1, "secret:"),
        (("--cms", "ghost", *TEXTS, "--secret", SECRET, "--new-secret"), 2, "either"),
        (("--cms", "ghost", *TEXTS, "--body", "{{ summary"), 1, "booking.message.notification.body"),
    ]:
        ran = run("hooks", "add", "news", *arguments, exits=exits)
        assert complaint in ran.stderr and "may have been saved" not in ran.stderr
    assert run.json("hooks", "list") == []


def test_a_test_reads_a_file_and_fails_if_the_call_would(run, product, tmp_path):
    put_hook(product)
    body = DRAFT | {"published": True, "entry": {"title": "お茶"}}
    (file := tmp_path / "call.json").write_text(json.dumps(body, ensure_ascii=False), encoding="utf-16")
    assert re.search("Title +お茶", run("hooks", "test", "news", file).stdout)
    assert "no text" in run("hooks", "test", "news", "-", input=json.dumps(body | {"entry": {}}), exits=1).stdout


def test_an_entry_is_named_and_stays_text_in_the_terminal(run, product):
    put_hook(product)
    entry = {"title": "\x1b[2J[red]Tea\nAction  sent\u202e", "url": "https://example.com/\x1b]0;x\x07"}
    id = save(product, 1, product.after(0), entry, id="4\x1b[H2")["reservation_id"]
    body = json.dumps(DRAFT | {"published": True, "entry": entry})
    shown = run("show", id), run("hooks", "deliveries", "news"), run("hooks", "test", "news", "-", input=body)
    for ran in shown:
        assert r"\x1b[2J[red]Tea\nAction  sent\u202e" in ran.stdout
        assert ran.stdout.replace("\n", "").isprintable()
    assert re.search(r"Hook +news\nEntry +4\\x1b", shown[0].stdout)
