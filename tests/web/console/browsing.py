"""What the tests in a real browser share."""

from axe_playwright_python.sync_playwright import Axe

ZONE = "Asia/Tokyo"
PHONE = {"width": 360, "height": 740}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def tab_to(page, text):
    target = page.get_by_text(text, exact=True).locator("visible=true").first
    for _ in range(40):
        if target.evaluate("it => it === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {text}")


def serious_findings(page):
    """What axe-core holds against the page as it stands, in light and in dark."""
    page.evaluate(Axe().axe_script)
    findings = []
    # Only colours differ in the dark.
    for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=scheme)
        run = "options => axe.run({...options, preload: false, resultTypes: ['violations']}).then(it => it.violations)"
        findings += [
            f"{scheme}: {rule['id']} at {node['target']}: {node['failureSummary']}"
            for rule in page.evaluate(run, options)
            if rule["impact"] in ("serious", "critical")
            for node in rule["nodes"]
        ]
    return findings


def check_looks(page):
    """On a phone."""
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
    assert serious_findings(page) == [], page.url
