import re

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
