"""Runs the hook that docs/guides/cms.md gives, as it stands there."""

import re
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from pushahead import Client
from tests.support.product import HOUR, MINUTE
from tests.support.reservations import titles

PAGE = Path(__file__).parents[2] / "docs" / "guides/cms.md"


@pytest.fixture
def save(product):
    [code] = [it for it in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL) if "def on_save" in it]
    hook = {}
    exec(code, hook)
    start = product.now()

    def save(title, in_seconds, published=True):
        at = start + timedelta(seconds=in_seconds)
        post = SimpleNamespace(id=42, title=title, summary="Read on", published=published, publish_at=at)
        return hook["on_save"](client, post, product.now())

    with Client(product.url, "local") as client:
        yield save


@pytest.mark.parametrize("last_title", ["Sale", "Big sale"])
def test_a_post_is_pushed_once_whatever_its_editors_do(product, save, last_title):
    assert save("Slae", HOUR, published=False) == "none"
    assert [save("Slae", HOUR), save("Sale", HOUR)] == ["enqueued"] * 2
    assert [save("Sale", HOUR, published=False) for _ in range(2)] == ["cancelled"] * 2
    assert save(last_title, HOUR) == "enqueued"
    product.advance(HOUR + MINUTE)
    assert [save("Corrected", HOUR), save("Corrected", HOUR, published=False), save("Again", HOUR)] == ["sent"] * 3
    product.advance(HOUR)
    assert titles(product) == [last_title]


def test_a_backdated_post_goes_at_once_unless_it_is_old_news(product, save):
    assert save("Archive", -48 * HOUR) == "none"
    save("Late", -HOUR)
    product.advance(MINUTE)
    assert (save("Late", -HOUR), titles(product)) == ("sent", ["Late"])


def test_an_edit_during_the_send_amends_it(product, save):
    product.fcm.script = lambda address, attempt: "unavailable" if attempt == 1 else "ok"
    save("Slae", 0)
    product.advance()
    assert save("Sale", 0) == "sending"
    assert [save("Slae", 0), save("Big sale", 0), save("Slae", 0)] == ["sending"] * 3
    assert product.get("post-42")["message"]["notification"]["title"] == "Slae"
    save("Sale", 0)
    product.advance(MINUTE)
    assert titles(product) == ["Sale"]
