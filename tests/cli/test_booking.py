"""`pushahead book`."""

import json

from tests.support.product import DAY, tokens

PUSH = ("--token", "ok-1", "--title", "Sale")


def test_flags_book_the_push_that_they_describe(run, product):
    data = ("--data", "price=1.10", "--data", "a.b=c=d", "--set", "message.data.rate=2.50")
    booked = run.json("book", "--at", "now", *PUSH, "--body", "今日だけ", *data, "--set", "delivery.max_retries=2")
    product.advance(1)
    [message] = [item["message"] for item in product.local.inbox()]
    assert message["notification"] == {"title": "Sale", "body": "今日だけ"}
    assert message["data"] == {"price": "1.10", "a.b": "c=d", "rate": "2.50"}
    assert booked["delivery"]["max_retries"] == 2
    assert "1 accepted" in run("watch", booked["id"]).stdout


def test_flags_override_a_file_and_replace_its_audience(run, product, tmp_path):
    (file := tmp_path / "push.json").write_text(json.dumps(product.body({"all": True}, DAY)), encoding="utf-16")
    booked = run.json("book", file, *PUSH, "--id", "post-1")
    assert (booked["id"], booked["to"]) == ("post-1", {"tokens": 1})
    assert booked["message"]["notification"] == {"title": "Sale", "body": "Today only"}
    assert run.json("book", "-", "--dry-run", input=json.dumps(product.body(tokens(3))))["head_count"] == 3
    assert "FCM" in run("book", file, *PUSH, "--validate").stdout
    assert len(run.json("list")) == 1


def test_mistakes_are_explained_and_book_nothing(run, tmp_path):
    whole = '"send_at": "now", "message": {"data": {"a": "b"}}, "to": {"topic": "a"}'
    for arguments, input, exits, complaint in [
        (PUSH, None, 2, "--at"),
        ((*PUSH, "--at", "2001-01-01T00:00Z"), None, 1, "send_at: is in the past"),
        ((*PUSH, "--at", "now", "--all-devices"), None, 1, "exactly one"),
        (("--at", "now", "--title", "x", "--topic", "a", "--topic", "b"), None, 2, "only once"),
        ((*PUSH, "--at", "now", "--data", "novalue"), None, 2, "NAME=VALUE"),
        ((*PUSH, "--at", "now", "--set", "send_at={now"), None, 2, "not JSON"),
        ((*PUSH, "--at", "now", "--key", "wrong"), None, 1, "401"),
        ((tmp_path / "missing.json",), None, 1, "No such file"),
        (("-", "--topic", ""), f"{{{whole}}}", 1, "to.topic"),
        (("-",), f'{{{whole}, "to": {{"all": true}}}}', 2, '"to" is given twice'),
        (("-",), f'{{{whole}, "validate": true}}', 2, "not a known field"),
        (("-",), f'{{{whole}, "self": true}}', 1, "not a known field"),
        (("-",), f"{{{whole},}}", 2, "line 1"),
        (("-",), "// Monday\n{}", 2, "at '// Monday'"),
        (("-",), "", 2, "is empty"),
        (("-",), "[" * 100_000, 2, "not JSON"),
        (("-",), '{"name": "日本"}'.encode("cp932"), 2, "not UTF-8"),
    ]:
        assert complaint in run("book", *arguments, input=input, exits=exits).stderr
    assert run.json("list") == []


def test_a_booking_in_doubt_says_how_to_repeat_it(run, front):
    front.script = ["lose the reply"]
    advice = run("book", "--at", "now", *PUSH, "--retries", 0, exits=1).stderr.split()[-2:]
    run("book", "--at", "now", *PUSH, *advice)
    assert len(run.json("list")) == 1


def test_the_flags_make_one_segment(run):
    conditions = {
        "points>=100": {"attribute": "points", "op": ">=", "value": 100},
        "home town == New York": {"attribute": "home town", "op": "=", "value": "New York"},
        "signed in != true": {"attribute": "signed in", "op": "!=", "value": True},
        "zip = 007": {"attribute": "zip", "op": "=", "value": "007"},
        'plan IN ["gold"]': {"attribute": "plan", "op": "in", "value": ["gold"]},
        "likes contains jazz": {"attribute": "likes", "op": "contains", "value": "jazz"},
        "coupon exists false": {"attribute": "coupon", "op": "exists", "value": False},
        '{"any": [{"attribute": "a", "op": "exists"}]}': {"any": [{"attribute": "a", "op": "exists"}]},
    }
    flags = ["--tag=a", "--any-tag=b", "--seen-within-days=90", "--not-seen-for-days=30"]
    assert run.json("book", "--at", "now", "--title", "Hello", *flags, *(f"--where={text}" for text in conditions))[
        "to"
    ]["segment"] == {
        "tags": ["a"],
        "any_tags": ["b"],
        "where": list(conditions.values()),
        "seen_within_days": 90,
        "not_seen_for_days": 30,
    }


def test_a_slip_in_a_condition_is_refused(run):
    for text in ("", "points", "points => 100", "points <> 1", "plan in [gold]"):
        assert "--where" in run("book", "--at", "now", "--title", "Hello", "--where", text, exits=2).stderr


def test_a_dry_run_shows_what_an_uploads_columns_make_of_the_text(run, tmp_path):
    (file := tmp_path / "coupons.csv").write_text("Token;First Name\na;Zoë\nb;\n")
    audience = run.json("upload", "audience", file, "--keep", "first_name")["id"]
    flags = "--at", "now", "--audience", audience, "--template", "--title", "Hi {{ first_name }}"
    shown = run("book", *flags, "--dry-run").stdout
    assert '{"notification": {"title": "Hi Zoë"}}' in shown and "1 without first_name" in shown
