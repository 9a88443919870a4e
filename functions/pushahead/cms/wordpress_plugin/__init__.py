"""The WordPress plugin, whose source is beside this file. cms/vendors/wordpress.py reads its calls."""

from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

SOURCE = Path(__file__).parent


def plugin_zip() -> bytes:
    """What an admin uploads to WordPress. The same source always gives the same bytes."""
    zipped = BytesIO()
    with ZipFile(zipped, "w") as plugin:
        for path in sorted([*SOURCE.glob("[!.]*.php"), *SOURCE.glob("[!.]*.js")]):
            entry = ZipInfo(f"pushahead/{path.name}", date_time=(1980, 1, 2, 0, 0, 0))
            entry.external_attr = 0o100644 << 16
            plugin.writestr(entry, path.read_bytes(), ZIP_DEFLATED)
    return zipped.getvalue()
