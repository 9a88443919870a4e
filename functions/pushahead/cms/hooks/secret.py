"""The secret that a CMS signs with. The console and the command line make one, since the API never shows it."""

import secrets

PREFIX = "whsec_"
SHORTEST = 16
MAKE_THEIR_OWN = frozenset({"contentful"})


def new_secret() -> str:
    """Hex of this length is also base64, as Standard Webhooks asks, and has no sign that a CMS might refuse."""
    return PREFIX + secrets.token_hex(24)
