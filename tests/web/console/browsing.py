"""What the tests in a real browser share."""

from axe_playwright_python.sync_playwright import Axe

ZONE = "Asia/Tokyo"
PHONE = {"width": 360, "height": 740}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def open_page(page, group, name):
    """Through the navigation."""
    page.get_by_label("Sections").get_by_role("link", name=group).click()
    page.get_by_label("Pages in this section").get_by_role("link", name=name).click()


def enlarge_text(page):
    """To 200%, as the browser's own setting does."""
    page.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": 32, "fixed": 26}})
    assert page.evaluate("getComputedStyle(document.body).fontSize") == "30px"


def sticks_out(page):
    """Whatever makes the page scroll sideways."""
    return page.evaluate(
        """() => {
          const isOut = (it) => it.getBoundingClientRect().right > innerWidth;
          if (document.documentElement.scrollWidth <= innerWidth) return [];
          const outermost = [...document.body.querySelectorAll("*")].filter((it) => isOut(it) && !isOut(it.parentNode));
          return ["the page", ...outermost.map((it) => it.outerHTML.slice(0, 80))];
        }"""
    )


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
    assert sticks_out(page) == [], page.url
    assert serious_findings(page) == [], page.url
