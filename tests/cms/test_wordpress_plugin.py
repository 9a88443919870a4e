"""The zip. What the plugin does is tested in a real WordPress, by scripts/check-wordpress."""

import time
from io import BytesIO
from zipfile import ZipFile

from pushahead.cms.wordpress_plugin import SOURCE, plugin_zip


def test_the_zip_has_the_whole_plugin_in_one_folder_and_no_python():
    files = [path for path in SOURCE.glob("[!.]*.*") if path.suffix != ".py"]
    with ZipFile(BytesIO(plugin_zip())) as zipped:
        assert b"Plugin Name: Pushahead" in zipped.read("pushahead/pushahead.php")
        assert set(zipped.namelist()) == {f"pushahead/{path.name}" for path in files}


def test_the_zip_is_the_same_whenever_it_is_made(monkeypatch):
    first = plugin_zip()
    monkeypatch.setattr(time, "time", lambda: 1e9)
    assert plugin_zip() == first
