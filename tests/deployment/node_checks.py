"""The manual's steps for Node, run as they are written. scripts/check-packaging runs these, since they download."""

import os
import re
import shutil
import subprocess

import pytest
from werkzeug import Response

from tests.deployment.functions import ROOT
from tests.support.triggers import give_phones, pushed, put_trigger

QUIET_NPM = {"npm_config_update_notifier": "false", "npm_config_audit": "false", "npm_config_fund": "false"}


def blocks_in_the_manual():
    page = (ROOT / "docs/guides/triggers.md").read_text()
    section = page.split("## Send events from Node\n")[1].split("\n## ")[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.S | re.M)


@pytest.fixture
def shell(product, tmp_path):
    assert shutil.which("npm"), "Install Node 20 or later, with npm"
    (tmp_path / "package.json").write_text("{}")  # Or npm would look for a project in the folders above.

    def run(commands, key="local"):
        environment = os.environ | QUIET_NPM | {"PUSHAHEAD_URL": product.url, "PUSHAHEAD_KEY": key}
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, timeout=900, **output)
        return done.returncode, done.stdout

    return run


def test_the_snippet_sends_one_push_and_a_misspelt_field_fails_to_compile(shell, product, front, tmp_path):
    install, snippet, compile_and_run = blocks_in_the_manual()
    compile, run = compile_and_run.splitlines()
    give_phones(product, "42")
    put_trigger(product, "sold", "item_sold", "{{ event.buyer }} bought {{ event.item }}")
    status, said = shell(install)
    assert status == 0, said

    (tmp_path / "events.mts").write_text(snippet)
    assert shell(compile_and_run) == (0, "1 accepted, 0 repeated, 0 unheard\n")
    front.script = ["lose the reply", Response("upstream error", 502)]
    assert shell(run) == (0, "0 accepted, 1 repeated, 0 unheard\n")
    assert front.script == []
    assert pushed(product) == ["Aki bought a camera"]

    status, said = shell(run, key="wrong")
    assert status != 0 and "unauthenticated" in said

    for right, wrong in (("user_id:", "userId:"), ("values:", "value:")):
        (tmp_path / "events.mts").write_text(snippet.replace(right, wrong))
        status, said = shell(compile)
        assert status != 0 and f"'{wrong[:-1]}' does not exist" in said, said
