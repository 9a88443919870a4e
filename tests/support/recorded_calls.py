"""Calls that a real CMS made, listed by what the editor did. Their bodies are trimmed, so they must be signed anew."""

import json
import re
from datetime import datetime, timedelta
from pathlib import Path

from tests.support.product import MINUTE
from tests.support.reservations import titles

RECORDED = Path(__file__).parents[1] / "cms/vendors/recorded"
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


def recording(name, *, later_by=timedelta()):
    """Each step's calls, as headers and a body, with every time in them moved alike."""
    text = (RECORDED / f"{name}.json").read_text(encoding="utf-8")
    text = TIME.sub(lambda found: (datetime.fromisoformat(found[0]) + later_by).isoformat(), text)
    text = re.sub(r"(?<=, t=)\d+", lambda found: str(int(found[0]) + later_by // timedelta(milliseconds=1)), text)
    return {step: [(call["headers"], call["body"]) for call in calls] for step, calls in json.loads(text).items()}


def calls_of(steps, story):
    return [call for step in story.split() for call in steps[step]]


def deliver(product, headers, body):
    reply = product.call("POST", "/v1/app/hooks/news", body, headers, key=None)
    assert reply.status_code == 200 and reply.json()["action"] != "failed", reply.text


def pushed_soon(product):
    product.advance(2 * MINUTE)
    return sorted(titles(product))
