import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.console.browsing import ZONE, press
from tests.web.console.visitor import KEYS, Visitor

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 90_000
REPORT_BREACHES = "addEventListener('securitypolicyviolation', (event) => console.error(event.violatedDirective))"


def pytest_itemcollected(item):
    """Each subject's pages have a folder, and together they would take the quick run past five minutes."""
    if item.path.parent != Path(__file__).parent:
        item.add_marker(pytest.mark.slow)


@pytest.fixture
def product(start_product):
    return start_product(config={"api_keys": KEYS})


@pytest.fixture
def admin(product):
    return Visitor(product.url, "local")


@pytest.fixture
def editor(product):
    return Visitor(product.url, "write-key")


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if path is None:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") == "1" else pytest.skip)("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS, timeout=PATIENCE_MS)


@pytest.fixture
def sign_in(browser):
    """Any script error, console error or breach of the policy fails the test."""
    errors, contexts = [], []

    def open_console(product, key="local", **options):
        contexts.append(context := browser.new_context(base_url=product.url, timezone_id=ZONE, **options))
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(REPORT_BREACHES)
        page = context.new_page()
        # The browser logs a refused file's 422 as an error too.
        page.on("console", lambda it: it.type == "error" and "status of 422" not in it.text and errors.append(it.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.goto("/console/sign-in")
        page.get_by_label("API key").fill(key)
        press(page, "Sign in")
        return page

    yield open_console
    for context in contexts:
        context.close()
    assert errors == []
