"""Reading the settings. No client is made here."""

import re

import pytest

from pushahead.cloud.config import Misconfigured, load_config
from tests.deployment.functions import ROOT
from tests.deployment.terraform import SETTINGS

REQUIRED = {
    "PROJECT": "acme-push",
    "REGION": "us-central1",
    "BULK_QUEUE": "bulk",
    "EXPRESS_QUEUE": "express",
    "CHORES_QUEUE": "chores",
    "SEND_URL": "https://send.invalid/",
    "INVOKER": "invoker@acme-push.invalid",
}


@pytest.fixture
def load(monkeypatch):
    def load(**settings):
        for name, value in (REQUIRED | settings).items():
            monkeypatch.setenv(f"PUSHAHEAD_{name}", value)
        return load_config()

    return load


def test_values_are_read_as_terraform_and_secret_manager_write_them(load):
    config = load(GAURUN_JOURNAL="true", NOTICES="slack,webhook", SLACK_URL="https://slack.invalid/T/B\n")
    assert config.send_url == "https://send.invalid"
    assert config.gaurun_journal is True
    assert config.notice_channels == {"slack", "webhook"}
    assert config.slack_url.get_secret_value() == "https://slack.invalid/T/B"


def test_every_missing_setting_is_named_at_once(load):
    with pytest.raises(Misconfigured) as raised:
        load(**dict.fromkeys(REQUIRED, ""))
    assert str(raised.value) == "; ".join(f"PUSHAHEAD_{name}: is not set" for name in REQUIRED)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PROJECT", "s3cret project"),
        ("DATABASE", "projects/s3cret/databases/d"),
        ("BULK_QUEUE", "s3cret_queue"),
        ("BULK_WORKERS", "0"),
        ("INVOKER", "s3cret"),
        ("SEND_URL", "http://s3cret.invalid"),
        ("NOTICES", "s3cret"),
        ("SLACK_SCOPE", "s3cret"),
        ("SLACK_URL", "https://[s3cret]/"),
        ("SLACK_URL", "https://slack.invalid:s3cret/"),
        ("SLACK_URL", "https://slack.invalid/s3cret\nhttps://slack.invalid/other"),
        ("WEBHOOK_URL", "https://receiver.invalid/s3cret"),
        ("WEBHOOK_SECRET", "s3cret"),
        ("APNS_KEY", "s3cret"),
        ("APNS_SANDBOX", "s3cret"),
        ("GAURUN_NOTIFICATION_MAX", "101"),
        ("TASKS_EMULATOR_HOST", "127.0.0.1:1"),
        ("CLOCK_FILE", "s3cret"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(load, name, value):
    with pytest.raises(Misconfigured, match=f"PUSHAHEAD_{name}") as raised:
        load(**{name: value})
    assert "s3cret" not in str(raised.value)


def test_every_setting_is_documented():
    documented = set(re.findall(r"`([A-Z_]+)`", (ROOT / "docs" / "reference/configuration.md").read_text()))
    assert SETTINGS.keys() <= documented
