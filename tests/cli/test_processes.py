"""What only a fresh interpreter can show."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pushahead

HEAVY = {"google", "grpc", "flask", "pycurl", "pydantic"}


def python(*arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(pushahead.__file__).parents[1]), **environment}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=240)


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import pushahead", HEAVY | {"requests"}),
        ("from pushahead import *; Client, PushaheadError", HEAVY | {"typer", "rich"}),
        ("import pushahead.cli", HEAVY),
    ],
)
def test_imports_stay_light(statement, unwanted):
    ran = python("-c", f"import sys; before = set(sys.modules); {statement}; print(*set(sys.modules) - before)")
    assert ran.returncode == 0, ran.stderr
    assert not unwanted & {name.partition(".")[0] for name in ran.stdout.split()}


def test_version():
    assert re.fullmatch(r"pushahead \d+\.\d+\S*\n", python("-m", "pushahead", "--version").stdout)


@pytest.mark.slow
def test_the_demo_tells_the_story_whatever_the_environment_says(product):
    settings = {"PUSHAHEAD_URL": product.url, "PUSHAHEAD_API_KEYS": "broken", "FIRESTORE_EMULATOR_HOST": product.url}
    ran = python("-m", "pushahead", "demo", **settings)
    assert (ran.returncode, ran.stderr) == (0, "")
    story = (
        "Spring sale +pending.*Welcome +sent.*Spring sale +promoted.*day 4[56].*FCM 503 +flaky.*FCM 200 +flaky"
        ".*Season finale +promoted.*day 7[67].*Season finale +sent"
        ".*post +booked.*Brigde.*post +edited.*post +outdated.*post +sent.*UNREGISTERED.*once, as .Bridge reopens"
    )
    assert re.search(story, ran.stdout, re.DOTALL), ran.stdout
    assert "{" not in ran.stdout
    assert product.items("/v1/reservations") == []
