"""Whether another page may link to a hook."""

from collections.abc import Iterable

from pushahead.cms.hooks.records import Hook
from pushahead.web.routing import account, cloud


def openable_hooks(names: Iterable[str | None]) -> set[str]:
    """Those that still exist, if the visitor may see hooks at all."""
    wanted = set(filter(None, names))
    return set(cloud().store.get_all(Hook, wanted)) if wanted and account().may("administer") else set()
