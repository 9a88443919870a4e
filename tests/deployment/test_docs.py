"""The manual's paths and links, and those from the rest of the project to it, lead somewhere."""

import re
import subprocess

import pytest

from tests.deployment.functions import ROOT

PACKAGE = ROOT / "functions" / "pushahead"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

# A Python file in any folder, a folder in backquotes, or anything under tests/ or scripts/.
SOURCE_PATH = re.compile(r"(?<![\w/.-])(?:(?:\w+/)+\w+\.py\b|(?<=`)(?:\w+/)+(?=`)|(?:tests|scripts)/[\w/-]+(?:\.\w+)?)")


def paths_in(page):
    return set(SOURCE_PATH.findall(page.read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_source_path_that_a_page_names_exists(page):
    assert {path for path in paths_in(page) if not ((ROOT / path).exists() or (PACKAGE / path).exists())} == set()


def test_the_layout_names_every_folder():
    folders = {f"{init.parent.name}/" for init in PACKAGE.glob("*/__init__.py")}
    assert folders
    assert folders <= paths_in(ROOT / "docs" / "development.md")


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_to_a_page_and_a_heading():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_the_readme_links_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"({page.relative_to(ROOT)})" not in readme.read_text()] == []


def test_every_page_that_the_source_names_exists():
    command = ["grep", "-rhoIE", r"docs/[a-z/-]+\.md", "--exclude-dir=.terraform", "functions", "infra", "scripts"]
    named = set(subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split())
    assert {name for name in named if not (ROOT / name).exists()} == set()
