import json

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from pushahead.local.faults import Fault
from pushahead.project.notices import receivers
from tests.support.clock import skip
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE, tokens, until

BULK = tokens(20)


@pytest.fixture
def product(start_with_receivers):
    return start_with_receivers()


def test_a_finished_send_is_summed_up_in_slack_and_signed_for_the_webhook(product, slack, webhook):
    id = product.book(BULK + tokens(3, "unregistered") + tokens(1, "mismatch"), name="Spring")
    product.advance(MINUTE)

    [text], [call] = slack.texts(), webhook.calls
    assert text.splitlines()[:4] == [
        "Sent: Spring",
        "20 of 24 accepted, 4 failed",
        "• UNREGISTERED: 3",
        "• SENDER_ID_MISMATCH: 1",
    ]
    assert "Took 0:00:" in text
    notice = Webhook(webhook.secret).verify(call.body, call.headers)
    assert (notice["type"], notice["data"]["id"]) == ("reservation.finished", id)
    assert notice["data"]["counts"] == product.get(id)["counts"]
    assert notice["data"]["failed_by_reason"] == {"UNREGISTERED": 3, "SENDER_ID_MISMATCH": 1}
    with pytest.raises(WebhookVerificationError):
        Webhook(webhook.secret).verify(call.body.replace(b"Spring", b"Summer"), call.headers)


def test_an_expiry_is_reported(product, slack, webhook):
    product.verb(product.book(BULK, in_seconds=60, delivery={"expires_after_seconds": 60}), "pause")
    product.advance(5 * MINUTE)

    assert [notice["type"] for notice in webhook.heard()] == ["reservation.expired"]
    assert [text.splitlines()[:2] for text in slack.texts()] == [
        ["Expired: Spring sale", "0 of 20 accepted, 20 skipped"]
    ]


@pytest.mark.parametrize(("answer", "why"), [("forbidden", "set-up for FCM"), ("badpayload", "The breaker")])
def test_a_send_that_pauses_itself_is_reported_once_with_the_reason(product, slack, webhook, answer, why):
    product.book(tokens(700, answer))
    product.advance(HOUR)

    [text], [notice] = slack.texts(), webhook.heard()
    assert text.startswith("Paused: ") and why in text
    assert notice["type"] == "reservation.paused" and why in notice["data"]["status_reason"]


def test_a_receiver_that_is_down_for_an_hour_gets_its_notice_and_the_other_no_repeat(product, slack, webhook):
    webhook.status = 503
    product.book(BULK)
    product.advance(HOUR)
    assert (len(slack.calls), webhook.heard()) == (1, [])

    webhook.status = 200
    product.advance(11 * MINUTE)
    assert len(webhook.heard()) == 1
    product.advance(DAY)
    assert (len(slack.calls), len(webhook.heard())) == (1, 1)
    assert len({call.headers["webhook-id"] for call in webhook.calls}) == 1
    assert Webhook(webhook.secret).verify(webhook.calls[-1].body, webhook.calls[-1].headers)


@pytest.mark.parametrize(("status", "cause"), [(0, "no answer"), (307, "HTTP 307"), (404, "HTTP 404")])
def test_only_a_2xx_counts_and_no_secret_is_logged(product, slack, webhook, status, cause):
    slack.status = status
    product.book(BULK)
    product.advance(1)
    assert len(slack.calls) == len(product.events("notice.retrying"))  # No redirect is followed.
    slack.status = 200
    product.advance(HOUR)

    assert (len(slack.heard()), len(webhook.calls)) == (1, 1)
    assert {line["cause"] for line in product.events("notice.retrying")} == {cause}
    logged = "\n".join(product.log_lines)
    assert not any(secret in logged for secret in ("SECRETPATH", webhook.secret[6:], BULK[0]))


def test_a_notice_whose_task_is_lost_is_found_by_repair(product, webhook):
    webhook.status = 503
    product.book()
    product.advance(1)
    product.ok("DELETE", "/_local/tasks")
    webhook.status = 200
    product.advance(10 * MINUTE)

    assert len(webhook.heard()) == 1


def test_a_notice_whose_task_could_not_be_made_is_found_by_repair(product, impatient, webhook):
    id = product.book()
    product.local.faults.decide = lambda rpc, _: Fault.BEFORE if rpc == "CreateTask" else None
    product.local.scheduler.enabled = False
    product.advance(1)
    assert (product.get(id)["status"], webhook.calls) == ("sent", [])

    product.local.faults.decide = lambda *_: None
    product.local.scheduler.enabled = True
    product.advance(5 * MINUTE)
    assert len(webhook.heard()) == 1


def test_a_notice_is_given_up_after_three_days(product, webhook):
    webhook.status = 500
    product.book()
    product.advance(1)
    skip(product, 3 * DAY)
    product.advance(HOUR)

    assert [line["channels"] for line in product.events("notice.abandoned")] == [["webhook"]]
    assert product.ok("GET", "/_local/tasks")["items"] == []


@pytest.mark.parametrize("by", ["reservation", "schedule"])
def test_a_hanging_receiver_delays_no_push(start_with_receivers, webhook, monkeypatch, by):
    monkeypatch.setattr(receivers, "TIMEOUT_SECONDS", 600)  # So that a push held behind it can't pass by waiting.
    product = start_with_receivers(background=True)
    webhook.answering.clear()
    slots = next(it.concurrent for queue, it in product.local.tasks.queues.items() if queue.endswith("chores"))
    for _ in range(slots):
        product.book()
    until(lambda: len(webhook.calls) == slots)

    if by == "schedule":
        schedule = {"cron": "* * * * *", "time_zone": "UTC", "to": {"tokens": BULK}, "message": MESSAGE}
        product.ok("POST", "/v1/schedules", schedule)
        skip(product, MINUTE)
    else:
        product.book(BULK)
    until(lambda: product.seen().keys() >= set(BULK), 20)


def test_a_receiver_that_never_answers_is_tried_again(product, webhook, monkeypatch):
    monkeypatch.setattr(receivers, "TIMEOUT_SECONDS", 1)
    webhook.answering.clear()
    product.book()
    product.advance(1)
    webhook.answering.set()
    product.advance(MINUTE)

    assert product.events("notice.retrying")[0]["cause"] == "timed out"
    assert len(webhook.calls) >= 2


def test_slack_hears_nothing_of_routine_one_off_pushes(product, slack, webhook):
    product.book()
    product.book(tokens(1, "unregistered"))
    product.ok("POST", "/push", {"notifications": [{"token": BULK, "platform": 2, "message": "Hi"}]})
    product.advance(MINUTE)

    assert (slack.calls, len(webhook.heard())) == ([], 3)


def test_trouble_with_many_one_off_pushes_is_posted_once_in_ten_minutes(product, slack, webhook):
    for token in tokens(4, "forbidden"):
        product.book([token])
    product.advance(MINUTE)
    assert (len(slack.calls), len(webhook.heard())) == (1, 4)

    product.advance(10 * MINUTE)
    product.book(tokens(1, "forbidden"))
    product.advance(MINUTE)
    assert len(slack.calls) == 2


@pytest.mark.parametrize(
    ("scope", "heard"), [("all", {"one", "fine", "bad"}), ("bulk", {"fine", "bad"}), ("trouble", {"bad"})]
)
def test_the_scope_picks_what_slack_hears(start_with_receivers, slack, scope, heard):
    product = start_with_receivers(slack_scope=scope)
    for name, to in {"one": tokens(1), "fine": BULK, "bad": tokens(1) + tokens(20, "mismatch")}.items():
        product.book(to, name=name)
    product.advance(MINUTE)

    assert {message["text"].removeprefix("Sent: ") for message in slack.heard()} == heard


def test_what_a_user_wrote_stays_text_in_slack(product, slack):
    title = "<script> <!channel> <https://example.com|here> *bold* @here\n9 of 9 accepted"
    product.book(BULK, message={"notification": {"title": title}})
    product.advance(MINUTE)
    product.book(BULK, name="&" * 500)
    product.advance(MINUTE)

    message, long = slack.heard()
    assert not {"<", ">"} & set(json.dumps(message))
    assert message["text"].startswith("Sent: &lt;script&gt; &lt;!channel&gt; &lt;https") and "\n" not in message["text"]
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}
    assert (message["mrkdwn"], message["unfurl_links"]) == (False, False)
    assert long["text"] == "Sent: " + "&amp;" * 58
