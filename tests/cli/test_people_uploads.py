import gzip
import json
import time

import pytest
from werkzeug import Response

ONE_BY_ONE = ("--part-size", 1, "--parallel", 1, "--retries", 0)
EXPORT = """id,identifier,session_count,device_type,invalid_identifier
1,ok-1,3,1,f
2,ok-2,3,1,t
3,ann@example.com,3,11,f
4,,3,1,f
"""


def opted_out(product):
    return {it["token"]: it["opted_out"] for it in product.items("/v1/devices")}


def test_a_gzipped_export_ends_with_a_summary(run, product, tmp_path):
    (file := tmp_path / "export.csv.gz").write_bytes(gzip.compress(EXPORT.encode()))
    dry = run("upload", "devices", file, "--dry-run")
    assert "nothing was stored" in dry.stderr
    assert opted_out(product) == {}
    summary = " ".join(run("upload", "devices", file, "--part-size", 1).stdout.split())
    assert "Loaded 2 (2 created, 0 updated) Opted out 1 of the rows" in summary
    assert "Left out 2 (1 of another kind" in summary
    assert opted_out(product) == {"ok-1": False, "ok-2": True}
    audience = run.json("upload", "audience", file)
    assert (audience["count"], audience["left_out"]) == (1, {"opted_out": 1, "other_channel": 1, "no_address": 1})


def test_other_columns_are_refused_unless_told(run, product):
    file = "token,plan\nok-1,gold\n"
    assert "--other-columns" in run("upload", "devices", "-", input=file, exits=2).stderr
    run("upload", "devices", "-", "--other-columns", "attributes", input=file)
    assert product.items("/v1/devices")[0]["attributes"] == {"plan": "gold"}


def test_a_later_opt_out_holds_even_if_its_batch_is_never_sent(run, product, front):
    front.script = [None, Response(status=503)]
    run("upload", "devices", "-", *ONE_BY_ONE, input="token,opted_out\nok-1,false\nok-2,\nok-1,true\n", exits=1)
    assert opted_out(product) == {"ok-1": True}


def test_rows_about_one_device_are_stored_in_order(run, product, front):
    front.script = [lambda answer: time.sleep(0.3) or answer()]
    run("upload", "devices", "-", "--part-size", 1, input="token,locale\nok-1,en\nok-1,ja\n")
    assert product.items("/v1/devices")[0]["locale"] == "ja"


def test_a_second_run_carries_on_and_keeps_choices_made_in_between(run, product, front):
    file = "token,opted_out\nok-1,true\nok-2,false\nok-3,false\nok-4,false\n"
    front.script = [None, None, Response(status=503)]
    assert "2 of 4 were stored" in run("upload", "devices", "-", *ONE_BY_ONE, input=file, exits=1).stderr
    choices = {"ok-1": False, "ok-2": True, "ok-3": True}
    product.ok("POST", "/v1/devices", {"devices": [{"token": it, "opted_out": no} for it, no in choices.items()]})
    assert run.json("upload", "devices", "-", input=file)["count"] == 4
    assert opted_out(product) == choices | {"ok-4": False}
    run("upload", "devices", "-", input=file)  # It has finished, so this is a new upload.
    assert opted_out(product)["ok-1"]


@pytest.mark.parametrize(("noun", "key"), [("users", "user_id"), ("devices", "token")])
def test_a_second_run_leaves_a_category_off(run, product, front, noun, key):
    product.settings(categories={"news": {}})
    file = f"{key},categories.news\nok-1,true\nok-2,true\n"
    front.script = [Response(status=503)]
    run("upload", noun, "-", *ONE_BY_ONE, input=file, exits=1)
    product.ok("POST", f"/v1/{noun}", {noun: [{key: "ok-1", "categories": {"news": False}}]})
    run("upload", noun, "-", input=file)
    stored = product.items("/v1/devices") or [product.ok("GET", f"/v1/users/ok-{n}") for n in (1, 2)]
    assert {it[key]: it["categories"]["news"] for it in stored} == {"ok-1": False, "ok-2": True}


def test_starting_over_sends_the_rows_that_an_earlier_run_stored(run, product, front):
    file = "token,locale\nok-1,en\nok-2,en\n"
    front.script = [None, Response(status=503)]
    assert "1 of 2 were stored" in run("upload", "devices", "-", *ONE_BY_ONE, input=file, exits=1).stderr
    product.ok("POST", "/v1/devices", {"devices": [{"token": "ok-1", "locale": "ja"}]})
    run("upload", "devices", "-", "--start-over", input=file)
    assert {it["token"]: it["locale"] for it in product.items("/v1/devices")} == {"ok-1": "en", "ok-2": "en"}


def test_devices_go_up_in_parts_and_blank_cells_keep_their_values(run, product):
    first = '{"devices": [{"token": "ok-1", "opted_out": true, "locale": "ja"}]}'
    assert run.json("upload", "devices", "-", input=first)["created"] == 1
    rows = "token,tags,opted_out,locale\nok-1,東京;vip,,\nok-2,,,en\nok-3,,,\n".encode("cp932")
    counts = run.json("upload", "devices", "-", "--charset", "shift_jis", "--part-size", 2, input=rows)
    assert (counts["count"], counts["created"], counts["updated"], counts["encoding"]) == (3, 2, 1, "cp932")
    [device] = [it for it in product.items("/v1/devices") if it["token"] == "ok-1"]
    assert (device["tags"], device["opted_out"], device["locale"]) == (["東京", "vip"], True, "ja")


@pytest.mark.parametrize(
    ("noun", "file"),
    [
        ("devices", "token,categories.news\nok-1,true"),
        ("devices", '{"devices": [{"token": "ok-1", "categories": {"news": true}, "imported": false}]}'),
        ("users", "user_id,categories.news\nok-1,true"),
        ("users", '{"users": [{"user_id": "ok-1", "categories": {"news": true}}]}'),
    ],
)
def test_whatever_a_file_holds_is_sent_as_an_import(run, product, noun, file):
    key = {"devices": "token", "users": "user_id"}[noun]
    product.ok("POST", f"/v1/{noun}", {noun: [{key: "ok-1", "categories": {"news": False}}]})
    run("upload", noun, "-", input=file)
    (stored,) = product.items("/v1/devices") or [product.ok("GET", "/v1/users/ok-1")]
    assert stored["categories"] == {"news": False}


def test_rows_that_match_no_device_are_pointed_out(run):
    done = run("upload", "devices", "-", input="device_id,push_enabled\nok-1,true\nok-2,false")
    assert "--columns device_id:token" in " ".join(done.stderr.split())


def test_an_error_from_the_api_names_the_row_of_the_file(run, front):
    errors = [{"field": "devices.1.tags", "message": "are too many", "code": "invalid"}]
    problem = {"code": "invalid", "detail": "No", "errors": errors}
    front.script = [None, Response(json.dumps(problem), 422)]
    flags = ("--part-size", 2, "--parallel", 1)
    failed = run("upload", "devices", "-", *flags, input="token\nok-1\nok-2\nok-3\nok-4\n", exits=1)
    assert "Error: row 5.tags: are too many" in failed.stderr
