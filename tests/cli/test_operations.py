"""The settings, the doctor, and reaching the API."""

from werkzeug import Response

from tests.support.product import DAY


def test_the_identity_token_comes_from_the_environment(run, front):
    run("list", env={"PUSHAHEAD_IDENTITY_TOKEN": "jwt\n"})
    assert front.requests[0].headers["X-Serverless-Authorization"] == "Bearer jwt"


def test_settings_and_the_traffic_plan(run):
    changed = run.json("settings", "--set", "paused=true", "--set", "max_per_second=1000")
    assert (changed["paused"], changed["max_per_second"]) == (True, 1_000)
    assert "step 1 of 7" in run("settings", "--start-traffic-plan").stdout
    assert run.json("settings", "--clear-traffic-plan")["traffic_plan"] is None
    assert "fast_ramp" in run("settings", "--set", "ramp_seconds=0").stderr
    assert "pasued" in run("settings", "--set", "pasued=false", exits=1).stderr
    assert run.json("settings")["paused"] is True


def test_doctor_prints_each_fault_with_its_remedy(run, product):
    product.advance(DAY)
    product.local.dispatcher.start()
    assert "FAULT" not in run("doctor").stdout
    product.settings(paused=True)
    report = run("doctor", exits=1).stdout
    assert "FAULT  paused" in report and "pushahead settings --set paused=false" in report


def test_a_wrong_or_ailing_server_is_an_error_not_a_traceback(run, front):
    for answer in (Response("<html>", 200), Response("busy", 503)):
        front.script = [answer]
        assert "unexpected_answer" in run("list", "--retries", 0, exits=1).stderr
