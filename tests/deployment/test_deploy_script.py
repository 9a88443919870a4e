"""scripts/deploy, with stand-ins for gcloud and tofu."""

import re
import shutil
import sys
from zipfile import ZipFile

import pytest
from standardwebhooks import Webhook

from tests.deployment.checkout import OUTPUTS, PLACE, Checkout, enabled
from tests.deployment.functions import ROOT
from tests.deployment.terraform import source

WHOLE_APPLY = "apply -var=project=acme-push -var=region=us-central1$"


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_the_stand_in_gives_only_outputs_that_terraform_has():
    assert OUTPUTS.keys() <= set(re.findall(r'output "(\w+)"', source("outputs.tf")))
    assert 'resource "google_secret_manager_secret" "secret"' in source("secrets.tf")


def test_a_first_deploy_makes_a_key_applies_and_starts_both_jobs(checkout):
    said = checkout.deploy(*PLACE)
    assert checkout["applied"] == {"project": "acme-push", "region": "us-central1", "secret_versions": {"api-keys": 1}}
    assert checkout["calls"][-2:] == [
        f"gcloud scheduler jobs run pushahead-{job} --location=us-central1 --project=acme-push --quiet"
        for job in ("sweep", "repair")
    ]
    (version,) = checkout["secrets"]["pushahead-api-keys"]
    key = re.fullmatch(r"first:admin:(\w{64})\n", version["value"])[1]
    assert key not in said + str(checkout["calls"])
    assert "-auto-approve" not in str(checkout["calls"])
    assert "Alerts reach nobody" in said


def test_the_printed_commands_call_the_api_with_an_admin_key(checkout):
    checkout.change(secrets={"pushahead-api-keys": enabled("cms:write:one,ops:admin:two\nme:admin:three\n")})
    commands = re.findall(r"^  ((?:export|curl) .*)", checkout.deploy(*PLACE), re.M)
    for name in ("tr", "grep", "cut"):
        (checkout.programs / name).symlink_to(shutil.which(name))
    shown = checkout.run(shutil.which("bash"), "-ec", "\n".join(["curl() { printf '%s\\n' \"$@\"; }", *commands]))
    assert shown.stdout.splitlines() == [
        *("-H", "Authorization: Bearer two"),
        *("-H", "X-Serverless-Authorization: Bearer identity"),
        "https://api.invalid/v1/settings",
    ]


def test_an_upgrade_remembers_the_place_and_takes_the_newest_enabled_keys(checkout):
    checkout.deploy(*PLACE)
    keys = [*enabled(*["ops:admin:key"] * 10), {"state": "DISABLED", "value": "mistake"}]
    checkout.change(secrets={"pushahead-api-keys": keys}, outputs=OUTPUTS | {"public_api": True, "alert_channels": [1]})
    said = checkout.deploy("--yes")
    assert checkout["applied"] == {"project": "acme-push", "region": "us-central1", "secret_versions": {"api-keys": 10}}
    assert checkout["secrets"]["pushahead-api-keys"] == keys
    assert "-auto-approve" in str(checkout["calls"])
    assert "IDENTITY_TOKEN" not in said
    assert "Alerts reach nobody" not in said


def test_a_webhook_gets_a_signing_secret(checkout):
    checkout.change(secrets={"pushahead-webhook-url": enabled("https://receiver.invalid")})
    checkout.deploy(*PLACE)
    assert checkout["applied"]["secret_versions"] == {"api-keys": 1, "webhook-url": 1, "webhook-secret": 1}
    signing_secret = checkout["secrets"]["pushahead-webhook-secret"][0]["value"]
    assert re.fullmatch(r"whsec_\S{44}", signing_secret)
    Webhook(signing_secret)


def test_a_dropped_secret_is_disabled_only_once_nothing_uses_it(checkout):
    checkout.change(secrets={"pushahead-slack-url": enabled("old", "new")}, failing=WHOLE_APPLY)
    assert "run scripts/deploy again" in checkout.deploy(*PLACE, "--drop", "slack-url", status=1)
    assert checkout["secrets"]["pushahead-slack-url"] == enabled("old", "new")
    assert "scheduler" not in str(checkout["calls"])
    checkout.change(failing=None)
    checkout.deploy("--drop", "slack-url")
    assert checkout["applied"]["secret_versions"] == {"api-keys": 1}
    assert {version["state"] for version in checkout["secrets"]["pushahead-slack-url"]} == {"DISABLED"}


def test_a_refused_public_binding_still_starts_the_jobs_and_names_the_way_round(checkout):
    checkout.change(outputs=OUTPUTS | {"public_api": True}, failing_partway=WHOLE_APPLY)
    heading = re.search(r'See "(.+)" in docs/deploying.md', checkout.deploy(*PLACE, status=1))[1]
    assert f"# {heading}\n" in (ROOT / "docs" / "deploying.md").read_text()
    assert [call.split()[4] for call in checkout["calls"][-2:]] == ["pushahead-sweep", "pushahead-repair"]


def test_an_upgrade_that_fails_or_is_declined_runs_no_job(checkout):
    checkout.deploy(*PLACE)
    checkout.change(calls=[], failing=WHOLE_APPLY)
    assert "allUsers" not in checkout.deploy(status=1)
    assert "scheduler" not in str(checkout["calls"])


def test_keys_that_cannot_be_listed_are_not_replaced(checkout):
    checkout.change(secrets={"pushahead-api-keys": enabled("ops:admin:key")}, failing="versions list")
    checkout.deploy(*PLACE, status=1)
    assert checkout["secrets"]["pushahead-api-keys"] == enabled("ops:admin:key")
    assert checkout["applied"] is None


def test_the_api_keys_cannot_be_dropped(checkout):
    assert "--drop takes one of" in checkout.deploy(*PLACE, "--drop", "api-keys", status=1)
    assert checkout["applied"] is None


def test_a_checkout_is_not_moved_to_another_project(checkout):
    checkout.deploy(*PLACE)
    checkout.change(calls=[])
    assert "would destroy" in checkout.deploy("acme-staging", "us-central1", status=1)
    assert checkout["calls"] == []


@pytest.mark.parametrize(("missing", "remedy"), [("tofu", "Install OpenTofu"), ("gcloud", "Google Cloud CLI")])
def test_what_is_missing_is_named_before_anything_is_done(checkout, missing, remedy):
    assert "PROJECT REGION" in checkout.deploy(status=1)
    (checkout.programs / missing).unlink()
    assert remedy in checkout.deploy(*PLACE, status=1)
    assert checkout["calls"] == []


def test_the_gateways_address_is_printed_and_its_refused_binding_explained(checkout):
    assert "Apps register" not in checkout.deploy(*PLACE)
    checkout.change(outputs=OUTPUTS | {"app_gateway_url": "https://gateway.invalid"})
    assert "Apps register themselves at https://gateway.invalid" in checkout.deploy()
    checkout.change(failing_partway=WHOLE_APPLY)
    assert "If public access is refused" in checkout.deploy(status=1)


def test_with_sign_in_it_prints_the_redirect_uri(checkout):
    console = "https://api.invalid/console"
    checkout.change(outputs=OUTPUTS | {"console_url": console, "oidc_redirect_uri": f"{console}/sign-in/callback"})
    assert "redirect URI" not in checkout.deploy(*PLACE)
    checkout.change(secrets=checkout["secrets"] | {"pushahead-oidc-client-secret": enabled("s3cret")})
    printed = checkout.deploy()
    assert f"redirect URI {console}/sign-in/callback" in printed and "s3cret" not in printed
    assert checkout["applied"]["secret_versions"] == {"api-keys": 1, "oidc-client-secret": 1}


@pytest.mark.slow
def test_it_runs_by_itself_with_only_the_standard_library(checkout):
    done = checkout.run(sys.executable, "-S", checkout.folder / "scripts" / "deploy", *PLACE)
    assert done.returncode == 0, done.stderr
    assert ZipFile(checkout.folder / "dist" / "pushahead.zip").namelist()


def schedules(checkout, database="(default)"):
    return [it["retention"] for it in checkout["databases"][database]["schedules"].values()]


def test_backups_are_on_and_stay_ours_at_the_next_deploy(checkout):
    checkout.deploy(*PLACE)
    assert "made elsewhere" not in checkout.deploy()
    assert schedules(checkout) == ["604800s"]


def test_a_daily_schedule_made_by_hand_is_left_alone_until_it_is_deleted(checkout):
    by_hand = {"name": "backupSchedules/mine", "dailyRecurrence": {}, "retention": "1209600s"}
    weekly = {"name": "backupSchedules/weekly", "weeklyRecurrence": {"day": "MONDAY"}, "retention": "1s"}
    shared = {"indexes": {}, "fields": {}, "schedules": {it["name"]: it for it in (by_hand, weekly)}, "polls_left": 0}
    checkout.set(create_database=False)
    checkout.change(databases={"(default)": shared})
    assert "keeps backups for 14 days" in checkout.deploy(*PLACE)
    assert schedules(checkout) == ["1209600s", "1s"]
    del (databases := checkout["databases"])["(default)"]["schedules"][by_hand["name"]]
    checkout.change(databases=databases)
    checkout.deploy()
    assert schedules(checkout) == ["1s", "604800s"]


def test_an_index_that_a_killed_deploy_left_is_adopted_once_it_is_built(checkout):
    def set_state(state):
        for index in (databases := checkout["databases"])["(default)"]["indexes"].values():
            index["state"] = state
        checkout.change(databases=databases)

    checkout.deploy(*PLACE)
    before = checkout["state"]
    checkout.change(state={address: it for address, it in before.items() if "_index." not in address})
    set_state("CREATING")
    checkout.sleep = lambda _: set_state("READY")
    assert "Waiting for indexes" in checkout.deploy()
    assert checkout["state"] == before


@pytest.mark.parametrize(
    ("variable", "message"), [("name", "would destroy"), ("database", "scripts/restore --database")]
)
def test_a_changed_name_or_database_is_refused_before_any_apply(checkout, variable, message):
    checkout.deploy(*PLACE)
    checkout.set(**{variable: "shop"})
    checkout.change(calls=[])
    assert message in checkout.deploy(status=1)
    assert " apply " not in str(checkout["calls"])


def test_a_second_app_needs_a_name_a_database_and_a_firebase_project_of_its_own(checkout, tmp_path):
    checkout.deploy(*PLACE)
    first, second = checkout["databases"]["(default)"], Checkout(tmp_path / "second")
    second.change(**{name: checkout[name] for name in ("databases", "functions", "ids")})
    assert "already has a deployment named pushahead" in second.deploy(*PLACE, status=1)
    second.set(name="pushahead-shop", create_database=False)
    assert "belongs to the deployment pushahead." in second.deploy(*PLACE, status=1)
    second.set(name="pushahead-shop", database="shop")
    assert "Set fcm_project" in second.deploy(*PLACE, status=1)
    assert second["state"] == {}
    second.set(name="pushahead-shop", database="shop", fcm_project="acme-shop")
    assert "may together use 32 vCPU" in second.deploy(*PLACE)
    assert (second["databases"]["(default)"], schedules(second, "shop")) == (first, ["604800s"])
