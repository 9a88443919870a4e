"""What scripts/deploy and scripts/restore share. It needs only Python 3.9 and its standard library."""

from __future__ import annotations

import argparse
import base64
import json
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
# Terraform reads this by itself, so a plan or apply by hand agrees with the last deploy.
REMEMBERED = ROOT / "infra" / "deploy.auto.tfvars.json"
RESTORING = ROOT / "infra" / "restore.json"  # How far an unfinished restore has come.
DATABASE, SCHEDULE = "google_firestore_database.this[0]", "google_firestore_backup_schedule.daily[0]"
VARIABLES_READ = ("name", "database", "fcm_project", "backup_days")
POLL_SECONDS = 10
SMALL_QUOTA_CPUS = 20
JOBS = ("sweep", "repair")
IF_ALL_USERS_IS_REFUSED = (
    "If it says that a user does not belong to a permitted customer, your organization refuses allUsers."
    ' See "If public access is refused" in docs/deploying.md.'
)


class Stopped(Exception):
    pass


class Failed(Stopped):
    """A step that may well work the next time."""


@contextmanager
def reporting_failure(script: str) -> Iterator[None]:
    try:
        yield
    except Failed as error:
        sys.exit(f"{error}\nMend what it says above, then run {script} again.")
    except Stopped as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(f"Interrupted. Run {script} again to carry on.")


def run(*command: str, capture: bool = False, given: str | None = None) -> str:
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE if capture else None, text=True)
    if done.returncode:
        raise Failed(f"This failed: {shlex.join(command)}")
    return done.stdout


def read_json(file: Path) -> dict[str, Any]:
    return json.loads(file.read_text()) if file.exists() else {}


def update_json(file: Path, **changes: Any) -> None:
    """All or nothing. None removes a name."""
    kept = {name: value for name, value in (read_json(file) | changes).items() if value is not None}
    draft = file.with_name(f"{file.name}.new")
    draft.write_text(json.dumps(kept, indent=2) + "\n")
    draft.replace(file)


def id_in(path: str) -> str:
    return path.rpartition("/")[2]


class Deployment:
    def __init__(self, project: str, region: str, *, approved: bool) -> None:
        self.project, self.region, self.approved = project, region, approved
        tool = os.environ.get("TERRAFORM") or shutil.which("tofu") or "terraform"
        if not shutil.which(tool):
            raise Stopped("Install OpenTofu or Terraform, or name one in TERRAFORM.")
        if not shutil.which("gcloud"):
            raise Stopped("Install the Google Cloud CLI, gcloud.")
        self.terraform = (tool, f"-chdir={ROOT / 'infra'}")
        self.place = (f"-var=project={project}", f"-var=region={region}")

    def prepare(self) -> None:
        """Changes no deployment, and refuses to go on if that would harm one."""
        run(sys.executable, str(ROOT / "scripts" / "bundle"))
        # Terraform needs the first two before it can enable the rest. The others show what the project has already.
        apis = ("serviceusage", "cloudresourcemanager", "cloudfunctions", "firestore")
        self.gcloud("services", "enable", *(f"{api}.googleapis.com" for api in apis))
        run(*self.terraform, "init", "-input=false")
        name, secret = self.variables()["name"], self.state().get('google_secret_manager_secret.secret["api-keys"]')
        if secret and (deployed := secret["secret_id"].removesuffix("-api-keys")) != name:
            raise Stopped(
                f"This checkout deploys {deployed}, and the name {name} would destroy that deployment."
                ' See "Add a second app" in docs/guides/operating.md.'
            )
        if not secret and name in self.neighbours():
            raise Stopped(
                f"{self.project} already has a deployment named {name}, which this checkout's state doesn't hold."
                ' To upgrade it, use its state. Otherwise see "Add a second app" in docs/guides/operating.md.'
            )

    def variables(self) -> dict[str, Any]:
        """As Terraform has them, wherever they were set."""
        asked = "jsonencode({" + ", ".join(f"{name} = var.{name}" for name in VARIABLES_READ) + "})"
        answer = run(*self.terraform, "console", *self.place, capture=True, given=asked)
        return json.loads(json.loads(answer.strip().splitlines()[-1]))

    def state(self) -> dict[str, dict[str, Any]]:
        """Each resource's attributes, by its address."""
        found = {}
        for resource in json.loads(run(*self.terraform, "state", "pull", capture=True).strip() or "{}").get(
            "resources", []
        ):
            for instance in resource["instances"] if resource["mode"] == "managed" else ():
                key = f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
                found[f"{resource['type']}.{resource['name']}{key}"] = instance["attributes"]
        return found

    def service(self, function: str) -> dict[str, Any] | None:
        """The configuration that it was last deployed with."""
        found = self.state().get(f'google_cloudfunctions2_function.function["{function}"]')
        return found and found["service_config"][0]

    def database_in_use(self) -> str | None:
        send = self.service("send")
        return send and send["environment_variables"]["PUSHAHEAD_DATABASE"]

    def neighbours(self) -> dict[str, dict[str, Any]]:
        """Every deployment in the project, by name, with what it uses."""
        found: dict[str, dict[str, Any]] = {}
        for function in self.listed("functions", "list", "--v2"):
            service = function.get("serviceConfig", {})
            if database := (environment := service.get("environmentVariables", {})).get("PUSHAHEAD_DATABASE"):
                name, region = id_in(function["name"]).rpartition("-")[0], function["name"].split("/")[3]
                deployment = found.setdefault(name, {"database": database, "region": region, "instances": 0})
                deployment["fcm_project"] = environment.get("PUSHAHEAD_FCM_PROJECT")
                deployment["instances"] += service.get("maxInstanceCount", 0)
        return found

    def refuse_a_neighbours(self, database: str) -> None:
        name = self.variables()["name"]
        for other, deployment in self.neighbours().items():
            if other != name and deployment["database"] == database:
                raise Stopped(
                    f"The database {database} belongs to the deployment {other}. Sharing it would send one app's"
                    ' pushes to the other. See "Add a second app" in docs/guides/operating.md.'
                )

    def databases(self) -> dict[str, dict[str, Any]]:
        return {id_in(it["name"]): it for it in self.listed("firestore", "databases", "list")}

    def adopt(self, address: str, id: str) -> None:
        run(*self.terraform, "import", "-input=false", *self.place, address, id)

    def forget(self, addresses: list[str]) -> None:
        """Terraform stops managing them, and leaves them as they are."""
        if addresses:
            run(*self.terraform, "state", "rm", *addresses)

    def listed(self, *arguments: str) -> Any:
        return json.loads(self.gcloud(*arguments, "--format=json"))

    def gcloud(self, *arguments: str, given: str | None = None) -> str:
        return run("gcloud", *arguments, f"--project={self.project}", "--quiet", capture=True, given=given)

    def apply(self, *arguments: str) -> dict[str, Any]:
        """Returns the outputs."""
        run(*self.terraform, "apply", *self.place, *(["-auto-approve"] if self.approved else []), *arguments)
        return self.outputs()

    def outputs(self) -> dict[str, Any]:
        outputs = json.loads(run(*self.terraform, "output", "-json", capture=True))
        return {name: output["value"] for name, output in outputs.items()}

    def start_jobs(self, jobs: dict[str, str]) -> None:
        """Doctor wants each to have run, and an alert on absence sees nothing until it has seen one run."""
        for job in JOBS:
            self.gcloud("scheduler", "jobs", "run", jobs[job], f"--location={self.region}")

    def versions(self, secret: str) -> list[int]:
        """Those that are enabled."""
        listed = self.listed("secrets", "versions", "list", secret)
        return [int(id_in(version["name"])) for version in listed if version["state"] == "ENABLED"]

    def fill(self, secret: str, value: str) -> list[int]:
        # On standard input: an argument would show in the process list.
        added = self.gcloud("secrets", "versions", "add", secret, "--data-file=-", "--format=json", given=value)
        return [int(id_in(json.loads(added)["name"]))]


def place_of(arguments: argparse.Namespace) -> tuple[str, str]:
    before = read_json(REMEMBERED)
    project, region = (getattr(arguments, name) or before.get(name) for name in ("project", "region"))
    if not (project and region):
        raise Stopped("The first deploy needs a project and a region: scripts/deploy PROJECT REGION")
    if before and (project, region) != (before["project"], before["region"]):
        raise Stopped(
            f"This checkout deploys to {before['project']} in {before['region']}, and moving would destroy that"
            f" deployment. Use another checkout. If nothing is deployed there, delete {REMEMBERED}."
        )
    return project, region


def apply_everything(deployment: Deployment) -> dict[str, Any]:
    had_jobs = "jobs" in deployment.outputs()
    try:
        return deployment.apply()
    except Stopped as failure:
        # Terraform has still made all that doesn't depend on what failed, and that part should be watched.
        made: dict[str, Any] = {}
        with suppress(Stopped):
            made = deployment.outputs()
            if "jobs" in made and not had_jobs:
                deployment.start_jobs(made["jobs"])
        if made.get("public_api") or made.get("app_gateway_url"):
            raise Failed(f"{failure}\n{IF_ALL_USERS_IS_REFUSED}") from None
        raise


def adopt_indexes(deployment: Deployment, database: str) -> None:
    """Those of ours that it has already: from a restore, or from a deploy that was killed while they were built."""

    def address_of(collection: str, index: dict[str, Any]) -> str:
        fields = [it for it in index["fields"] if it["fieldPath"] != "__name__"]  # Google adds that one.
        words = [f"{it['fieldPath']}:{it.get('order') or it.get('arrayConfig')}" for it in fields]
        return f'google_firestore_index.composite["{" ".join([collection, index["queryScope"], *words])}"]'

    def field_address(collection: str, field: str) -> str:
        return f'google_firestore_field.override["{collection}.{field}"]'

    def listed(kind: str) -> list[tuple[str, dict[str, Any]]]:
        found = deployment.listed("firestore", "indexes", kind, "list", f"--database={database}")
        return [(it["name"].split("/")[5], it) for it in found]

    file = read_json(ROOT / "firestore.indexes.json")
    ours = {address_of(it["collectionGroup"], it) for it in file["indexes"]}
    ours |= {field_address(it["collectionGroup"], it["fieldPath"]) for it in file["fieldOverrides"]}
    # An import doesn't wait for an index, and a release must not serve without it.
    while True:
        indexes = {address_of(*it): it[1] for it in listed("composite") if address_of(*it) in ours}
        if not any(it["state"] == "CREATING" for it in indexes.values()):
            break
        print("Waiting for indexes to be built.")
        time.sleep(POLL_SECONDS)
    there = {address: it["name"] for address, it in indexes.items()}
    there |= {field_address(collection, id_in(it["name"])): it["name"] for collection, it in listed("fields")}
    state = deployment.state()
    # A restore under the same id may have given an index a new name.
    renamed = [it for it in indexes if it in state and id_in(state[it]["name"]) != id_in(there[it])]
    deployment.forget(renamed)
    for address in sorted(ours & there.keys()):
        if address not in state or address in renamed:
            deployment.adopt(address, there[address])


def other_backup_schedule(deployment: Deployment, database: str) -> dict[str, Any] | None:
    """A database can have only one daily schedule. Taking over someone else's could shorten it, or delete it."""
    ours = id_in(deployment.state().get(SCHEDULE, {}).get("id", ""))
    schedules = deployment.listed("firestore", "backups", "schedules", "list", f"--database={database}")
    return next((it for it in schedules if "dailyRecurrence" in it and id_in(it["name"]) != ours), None)


def about_the_quota(deployment: Deployment) -> list[str]:
    here = {name: it["instances"] for name, it in deployment.neighbours().items() if it["region"] == deployment.region}
    if len(here) < 2 or sum(here.values()) <= SMALL_QUOTA_CPUS:
        return []
    return [
        f"{' and '.join(sorted(here))} may together use {sum(here.values())} vCPU in {deployment.region}, where a new"
        f" project may have {SMALL_QUOTA_CPUS}. One could then delay another, so raise the quota or lower"
        " max_instances."
    ]


def refuse_a_neighbours_app(deployment: Deployment) -> None:
    """For a first deploy that leaves fcm_project to its default."""
    for other, theirs in deployment.neighbours().items():
        if theirs["fcm_project"] == deployment.project:
            raise Stopped(
                f"The deployment {other} sends through {deployment.project}, and so would this one: a push to a topic"
                " would reach both apps. Set fcm_project in infra/terraform.tfvars, even if you mean that project."
            )


def deploy(deployment: Deployment, dropped: list[str]) -> dict[str, Any]:
    """For one that has been prepared."""
    variables = deployment.variables()
    deployment.refuse_a_neighbours(database := variables["database"])
    if not (variables["fcm_project"] or deployment.state()):
        refuse_a_neighbours_app(deployment)

    # A function can't start until its secrets have values, and those must not pass through Terraform.
    ids = deployment.apply("-target=google_secret_manager_secret.secret", "-compact-warnings")["secrets"]
    droppable = sorted(ids.keys() - {"api-keys"})
    if not set(dropped) <= set(droppable):
        raise Stopped(f"--drop takes one of {', '.join(droppable)}.")
    versions = {name: deployment.versions(id) for name, id in ids.items()}
    retired = {name: versions.pop(name) for name in set(dropped)}
    if not versions["api-keys"]:
        versions["api-keys"] = deployment.fill(ids["api-keys"], f"first:admin:{secrets.token_hex(32)}\n")
    if versions.get("webhook-url") and versions.get("webhook-secret") == []:
        signing_secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        versions["webhook-secret"] = deployment.fill(ids["webhook-secret"], signing_secret)

    newest = {name: max(numbers) for name, numbers in versions.items() if numbers}
    update_json(REMEMBERED, project=deployment.project, region=deployment.region, secret_versions=newest)
    exists = database in deployment.databases()
    if exists:
        adopt_indexes(deployment, database)
    other_schedule = other_backup_schedule(deployment, database) if exists else None
    update_json(REMEMBERED, other_backup_schedule=bool(other_schedule) or None)
    outputs = apply_everything(deployment) | {"secret_versions": newest, "notes": []}
    if other_schedule:
        days = float(other_schedule["retention"].removesuffix("s")) / 86_400
        outputs["notes"].append(
            f"The database has a daily backup schedule that was made elsewhere, and keeps backups for {days:g} days."
            " It is left as it is, and backup_days has no effect until you delete it."
        )
    elif not variables["backup_days"]:
        outputs["notes"].append("Backups are off. Set backup_days in infra/terraform.tfvars to turn them on.")
    outputs["notes"] += about_the_quota(deployment)

    # Only now: an instance of the old revision could not have started without them.
    for name, numbers in retired.items():
        for number in numbers:
            deployment.gcloud("secrets", "versions", "disable", str(number), f"--secret={ids[name]}")
    deployment.start_jobs(outputs["jobs"])
    return outputs


def instructions(project: str, outputs: dict[str, Any]) -> str:
    """The key is fetched and not shown, since this text ends up in logs."""
    version, secret = outputs["secret_versions"]["api-keys"], outputs["secrets"]["api-keys"]
    read_keys = f"gcloud secrets versions access {version} --secret={secret} --project={project}"
    exports = [
        f"export PUSHAHEAD_URL={outputs['api_url']}",
        f"export PUSHAHEAD_KEY=$({read_keys} | tr , '\\n' | grep -m1 :admin: | cut -d: -f3-)",
    ]
    headers = '-H "Authorization: Bearer $PUSHAHEAD_KEY"'
    if not outputs["public_api"]:
        exports.append("export PUSHAHEAD_IDENTITY_TOKEN=$(gcloud auth print-identity-token)")
        headers += ' -H "X-Serverless-Authorization: Bearer $PUSHAHEAD_IDENTITY_TOKEN"'
    commands = [*exports, f'curl {headers} "$PUSHAHEAD_URL/v1/settings"', "scripts/pushahead doctor"]
    lines = [
        f"\nPushahead is at {outputs['api_url']}\nIts dashboard is at {outputs['dashboard_url']}\n\nTry it:\n",
        *(f"  {command}" for command in commands),
    ]
    if "oidc-client-secret" in outputs["secret_versions"]:
        lines.append(
            f"\nMembers sign in at {outputs['console_url']}\n"
            f"The provider needs the redirect URI {outputs['oidc_redirect_uri']}"
        )
        if not outputs["public_api"]:
            lines.append('Cloud Run IAM stands in front of it. See "Reach the console" in docs/guides/team.md.')
    if gateway := outputs.get("app_gateway_url"):
        lines.append(
            f"\nApps register themselves at {gateway}\nGive its address and docs/guides/apps.md to their developers. "
            "To connect a CMS, see docs/guides/cms.md."
        )
    if not outputs["alert_channels"]:
        lines.append("\nAlerts reach nobody yet. Set alert_emails in infra/terraform.tfvars, and deploy again.")
    return "\n".join([*lines, *(f"\n{note}" for note in outputs["notes"])])
