import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random

import pytest

from pushahead.gaurun.protocol import Notification
from pushahead.local.apns import TOPIC
from pushahead.local.faults import Fault
from tests.support.product import DAY, HOUR, MINUTE, tokens

MALFORMED = "Request-body is malformed"


def entry(token="ok-1", platform=2, message="Hi", **fields):
    return {"token": [token] if isinstance(token, str) else token, "platform": platform, "message": message, **fields}


def push(product, *entries, key=None):
    reply = product.call("POST", "/push", {"notifications": entries}, {"Idempotency-Key": key} if key else None)
    assert (reply.status_code, reply.json()) == (200, {"message": "ok"})
    return reply


def delivered(product):
    product.advance(MINUTE)
    return {item["address"]: item["message"] for item in product.local.inbox()}


def test_each_error_has_gauruns_words_and_sends_nothing(product):
    errors = [
        *((method, None, "method must be POST") for method in ("GET", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE")),
        ("POST", b"", "request body is empty"),
        *(("POST", body, MALFORMED) for body in (b"{", b"[]", b"\xff", b"[" * 100_000, {"notifications": {}})),
        *(
            ("POST", {"notifications": [entry(), entry() | wrong]}, MALFORMED)
            for wrong in ({"token": "a"}, {"platform": "2"}, {"badge": 1.5}, {"expiry": 2**63}, {"extend": {"a": "b"}})
        ),
        *(("POST", body, "empty notification") for body in ({}, {"notifications": []}, {"notifications": None})),
        ("POST", {"notifications": [entry()] * 101}, "number of notifications(101) over limit(100)"),
    ]
    for method, body, message in errors:
        reply = product.call(method, "/push", body)
        assert (reply.status_code, reply.json()) == (400, {"message": message}), (method, str(body)[:80])
    assert delivered(product) == {}


def test_the_batch_limit_is_a_setting(start_product):
    reply = start_product(config={"gaurun_notification_max": 2}).call("POST", "/push", {"notifications": [entry()] * 3})
    assert reply.json() == {"message": "number of notifications(3) over limit(2)"}


def test_android_messages_are_data_only(product):
    ignored = {"title": "iOS only", "badge": 3, "delay_while_idle": True, "retry": 1, "seq_id": 7, "other": [1]}
    push(
        product,
        entry("plain", time_to_live=0, sound=None, **ignored),
        entry("full", extend=[{"key": "url", "val": "/a"}], collapse_key="likes", priority="high", time_to_live=60),
        entry("overwritten", extend=[{"key": "message", "val": "Other"}], time_to_live=10**9),
        {"Token": ["capitals"], "PLATFORM": 2, "Message": "Hi"},
    )
    inbox = delivered(product)
    inbox["full"]["android"]["priority"] = inbox["full"]["android"]["priority"].lower()  # FCM takes either case.
    assert inbox == {
        "plain": {"token": "plain", "data": {"message": "Hi"}},
        "full": {
            "token": "full",
            "data": {"message": "Hi", "url": "/a"},
            "android": {"collapseKey": "likes", "priority": "high", "ttl": "60s"},
        },
        "overwritten": {"token": "overwritten", "data": {"message": "Other"}, "android": {"ttl": "2419200s"}},
        "capitals": {"token": "capitals", "data": {"message": "Hi"}},
    }


def test_ios_messages_go_straight_to_apns(product):
    texts = {"title": "T", "subtitle": "S", "category": "C", "sound": "ping"}
    flags = {"badge": 3, "content_available": True, "mutable_content": True, "expiry": 600}
    before = int(product.now().timestamp())
    push(
        product,
        entry("plain", 1, collapse_key="Android only", expiry=-1),
        entry("full", 1, extend=[{"key": "from", "val": "Ann"}], **texts, **flags),
        entry("quiet", 1, push_type="background", content_available=True),
    )
    after, inbox = product.now().timestamp(), delivered(product)

    assert product.fcm.requests == []
    assert inbox["plain"]["payload"] == {"aps": {"alert": "Hi", "badge": 0}}
    aps = {"badge": 3, "category": "C", "sound": "ping", "content-available": 1, "mutable-content": 1}
    alert = {"title": "T", "subtitle": "S", "body": "Hi"}
    assert inbox["full"]["payload"] == {"from": "Ann", "aps": {"alert": alert, **aps}}
    assert before + 600 <= int(inbox["full"]["headers"]["apns-expiration"]) <= after + 600
    assert "apns-expiration" not in inbox["plain"]["headers"]
    assert inbox["plain"]["headers"].items() >= {"apns-push-type": "alert", "apns-topic": TOPIC}.items()
    assert inbox["quiet"]["headers"].items() >= {"apns-push-type": "background", "apns-priority": "5"}.items()


def test_invalid_entries_are_dropped_named_and_logged_and_the_rest_go(product):
    invalid = [
        *(entry(token) for token in ([], [""], [None], ["x" * 5_000])),
        entry(platform=3),
        entry(message=""),
        entry(message="x" * 5_000),
        entry(platform=1, message="x" * 5_000),
        entry(push_type="voip"),
        entry(priority="urgent"),
        entry(extend=[{"key": "from", "val": "x"}]),
        entry(platform=1, extend=[{"key": "aps", "val": "x"}]),
        None,
    ]
    reply = push(product, entry("first"), *invalid, entry("last"))

    dropped = list(range(1, len(invalid) + 1))
    assert reply.headers["Pushahead-Dropped"] == ", ".join(map(str, dropped))
    assert [line["index"] for line in product.events("gaurun.entry_dropped")] == dropped
    assert push(product, entry(message="")).headers["Pushahead-Dropped"] == "0"
    assert delivered(product).keys() == {"first", "last"}


def test_a_bad_token_costs_the_others_in_its_entry_nothing(product):
    entries = [entry(["bb", " "]), entry(["aa", "aa"]), entry([None, "(null)", "x" * 5_000, "cc"], 1), entry([" ", ""])]
    for _ in range(2):
        headers = push(product, *entries, key="k").headers
        assert (headers["Pushahead-Partly-Dropped"], headers["Pushahead-Dropped"]) == ("0, 2", "3")
    assert [(it["index"], it["count"]) for it in product.events("gaurun.tokens_dropped")] == [(0, 1), (2, 3)]
    assert delivered(product).keys() == {"aa", "bb", "cc"}


def test_two_spellings_of_an_apns_token_in_one_entry_get_one_push(product):
    push(product, entry(["AB" * 32, f"<{' '.join(['abababab'] * 8)}>"], 1))
    product.advance(MINUTE)
    assert [arrival.address for arrival in product.apns.requests] == ["ab" * 32]


def test_entries_with_no_message_go_once_the_setting_allows_them(product):
    entries = [
        entry("badge", 1, "", badge=3),
        entry("silent", 1, None, content_available=True, push_type="background"),
        entry("title", 1, "", title="T"),
        entry("android", 2, "", extend=[{"key": "sync", "val": "1"}]),
    ]
    assert push(product, *entries).headers["Pushahead-Dropped"] == "0, 1, 2, 3"
    assert "allows_empty_message" in product.events("gaurun.entry_dropped")[0]["cause"]
    assert product.settings(allows_empty_message=True)["allows_empty_message"] is True
    assert "Pushahead-Dropped" not in push(product, *entries).headers

    inbox = delivered(product)
    assert inbox.pop("android")["data"] == {"message": "", "sync": "1"}
    assert {token: message["payload"]["aps"] for token, message in inbox.items()} == {
        "badge": {"badge": 3},
        "silent": {"badge": 0, "content-available": 1},
        "title": {"alert": {"title": "T"}, "badge": 0},
    }


def test_ios_entries_are_dropped_when_apns_is_not_set_up(start_product):
    product = start_product(apns=False)
    assert push(product, entry("ios", 1), entry("android")).headers["Pushahead-Dropped"] == "0"
    assert "no APNs credentials" in product.events("gaurun.entry_dropped")[0]["cause"]
    assert delivered(product).keys() == {"android"}


def test_carelessly_cut_text_is_read_as_go_reads_it(product):
    texts = {"half": rb"\ud83d\ude00 \\ud83d \ud83d", "bytes": b"caf\xc3"}
    for token, text in texts.items():
        product.ok("POST", "/push", json.dumps({"notifications": [entry(token)]}).encode().replace(b"Hi", text))
    assert {token: message["data"]["message"] for token, message in delivered(product).items()} == {
        "half": "😀 \\ud83d \ufffd",
        "bytes": "caf\ufffd",
    }


def test_one_token_in_two_entries_gets_both_and_identifiers_deduplicate_nothing(product):
    entries = [entry("same", platform, text, identifier="like") for platform in (1, 2) for text in ("One", "Two")]
    for _ in range(2):
        push(product, *entries)
    product.advance(MINUTE)

    assert sorted(item["message"]["data"]["message"] for item in product.fcm.inbox()) == ["One", "One", "Two", "Two"]
    assert len({item["message"]["headers"]["apns-collapse-id"] for item in product.apns.inbox()}) == 4


def test_a_key_makes_one_batch_however_often_it_is_sent(product):
    entries = [entry("android"), entry("ios", 1), entry(message="")]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: push(product, *entries, key="k"), range(4)))
    product.advance(MINUTE)
    replies.append(push(product, *entries, key="k"))
    reused = product.call("POST", "/push", {"notifications": [entry()]}, {"Idempotency-Key": "k"})
    product.advance(MINUTE)

    assert len({(it.headers["Pushahead-Reservations"], it.headers["Pushahead-Dropped"]) for it in replies}) == 1
    assert (reused.status_code, list(reused.json())) == (409, ["message"])
    assert (len(product.fcm.requests), len(product.apns.requests)) == (1, 1)


@pytest.mark.stand_in
@pytest.mark.parametrize("key", [None, "k"])
def test_a_hundred_entries_take_two_commits_and_no_wait_for_a_provider(product, key):
    calls = []
    product.local.faults.decide = lambda rpc, _: calls.append(rpc)
    push(product, *(entry(token, 1 + n % 2, f"Text {n}") for n, token in enumerate(tokens(100))), key=key)

    assert 1 <= calls.count("Commit") <= 2
    assert product.fcm.requests == product.apns.requests == []
    inbox = delivered(product)
    assert all(f'"Text {n}"' in json.dumps(inbox[token]) for n, token in enumerate(tokens(100)))


def test_the_largest_batch_fits_firestore_and_each_token_gets_its_own_text(product):
    product.settings(ramp_seconds=0)
    texts = {f"ok-{n}": f"{n}".ljust(4_000, "\x01") for n in range(98)}  # Six bytes each in JSON.
    many = [f"ok-{n}".ljust(4_000, "x") for n in range(300)]
    reply = push(product, *(entry(token, 2, text) for token, text in texts.items()), entry(many), entry("ios", 1))

    assert "Pushahead-Dropped" not in reply.headers
    inbox = delivered(product)
    assert inbox.keys() == {*texts, *many, "ios"}
    assert {token: inbox[token]["data"]["message"] for token in texts} == texts


@pytest.mark.slow
def test_a_batch_too_large_for_one_commit_is_stored_whole(product):
    many = [f"ok-{n}".ljust(4_000, "x") for n in range(220)]
    padding = {"collapse_key": "\x01" * 1_200, "identifier": "\x01" * 200}
    entries = [entry(many, 1), entry(many, 2), *[entry(many[:10], 2, "\x01" * 4_000, **padding)] * 98]
    ids = push(product, *entries).headers["Pushahead-Reservations"].split(", ")
    for id in ids:
        product.verb(id, "cancel")
    product.advance(2 * DAY)  # A sweep that took a list for an orphan would delete it.

    assert sum(len(product.results(id)) for id in ids) == 2 * 220 + 98 * 10


def test_no_input_gives_a_500(product):
    random = Random(7)
    odd = {
        str: ["", " ", "\x00", "\ud800", "high", "background", "é" * 3_000, "__x__", "aps", "google.x"],
        int: [0, -1, 1, 2, 2**63 - 1, -(2**63)],
        bool: [True, False],
    }
    fields = {name: field.annotation for name, field in Notification.model_fields.items() if field.annotation in odd}

    def odd_entry():
        chosen = {name: random.choice(odd[fields[name]]) for name in random.sample(sorted(fields), 2)}
        pair = {"key": random.choice(odd[str]), "val": random.choice(odd[str])}
        return entry(random.choice(["ok", *odd[str]]), random.choice([1, 2]), extend=[pair]) | chosen

    for _ in range(3):
        push(product, *(odd_entry() for _ in range(100)))
    assert delivered(product)
    assert product.ok("GET", "/stat/app")["queue_usage"] == 0
    assert product.events("request.crashed") == []


@pytest.mark.parametrize("replies_lost", [False, pytest.param(True, marks=pytest.mark.stand_in)])
def test_the_counters_count_each_push_once(product, replies_lost):
    if replies_lost:
        commits = count()
        product.local.faults.decide = lambda rpc, _: Fault.AFTER if rpc == "Commit" and next(commits) % 2 else None
    product.book()  # Not Gaurun's, so not counted.
    product.advance(MINUTE)
    for entries in ([entry(["ok-1", "flaky-1", "unregistered-1"])], [entry(["ok-2", "unregistered-2"], 1)]):
        push(product, *entries)
        assert product.ok("GET", "/stat/app")["queue_usage"] == len(entries[0]["token"])
        product.advance(HOUR)

    stats = product.ok("GET", "/stat/app")
    assert stats.pop("queue_max") > 0
    assert stats == {
        "queue_usage": 0,
        "pusher_max": 500,
        "pusher_count": 0,
        "android": {"push_success": 2, "push_error": 1},
        "ios": {"push_success": 1, "push_error": 1},
    }


def test_config_pushers_sets_max_in_flight(product):
    assert product.ok("PUT", "/config/pushers?max=24") == {"message": "ok"}
    for query in ("", "?max=", "?max=x", "?max=-1", "?max=1,000", "?max=" + "9" * 5_000):
        reply = product.call("PUT", f"/config/pushers{query}")
        assert (reply.status_code, reply.json()) == (400, {"message": "malformed value"})
    assert product.call("POST", "/config/pushers?max=5").json() == {"message": "method must be PUT"}
    assert product.ok("GET", "/v1/settings")["max_in_flight"] == product.ok("GET", "/stat/app")["pusher_max"] == 24
    for given, taken in ((0, 500), (1_001, 1_000), (2**63 - 1, 1_000)):
        assert product.ok("PUT", f"/config/pushers?max={given}") == {"message": "ok"}
        assert product.ok("GET", "/stat/app")["pusher_max"] == taken


def test_batches_can_be_left_out_of_the_list_and_nothing_is_journalled_by_default(product):
    id, batch = product.book(), push(product, entry()).headers["Pushahead-Reservations"]
    product.advance(MINUTE)

    assert [item["id"] for item in product.items("/v1/reservations?origin=booked")] == [id]
    assert [result["outcome"] for result in product.results(batch)] == ["accepted"]
    assert product.events("gaurun.journal") == []


def test_the_journal_has_gauruns_lines_with_tokens_masked(start_product):
    product = start_product(config={"gaurun_journal": True})
    good, dead = tokens(1) + tokens(1, "unregistered")
    push(product, entry(good, 2, "One", identifier="a"), entry(dead, 1, "Two", identifier="b"))
    product.advance(MINUTE)

    request, *lines = product.events("gaurun.journal")
    assert request.items() >= {"type": "accepted-request", "uri": "/push", "method": "POST"}.items()
    assert request["proto"] == "HTTP/1.1" and request["content_length"] > 0
    assert sorted((it["type"], it["platform"], it["message"], it["identifier"], it["error"]) for it in lines) == [
        ("accepted-push", "android", "One", "a", ""),
        ("accepted-push", "ios", "Two", "b", ""),
        ("failed-push", "ios", "Two", "b", "Unregistered"),
        ("succeeded-push", "android", "One", "a", ""),
    ]
    assert len({(line["id"], line["token"]) for line in lines}) == len({line["id"] for line in lines}) == 2
    assert all(line["time"] and line["ptime"] >= 0 for line in lines)
    assert not any(token[:20] in line for token in (good, dead) for line in product.log_lines)
