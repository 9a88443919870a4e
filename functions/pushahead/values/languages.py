"""What Unicode's CLDR says about a normalised locale. Babel is imported on first use, which a plain push never is."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from pushahead.values.warnings import ValueWarning

# Real but small languages, whose codes are far more often written for Korea, Taiwan, Sweden and Brazil.
_USUALLY_COUNTRIES = frozenset({"kr", "tw", "se", "br"})

Table = Literal["language_aliases", "territory_aliases", "parent_exceptions", "likely_subtags"]


def _cldr(table: Table) -> Mapping[str, Any]:
    from babel.core import get_global

    return get_global(table)


@lru_cache(maxsize=1024)
def current_form(tag: str) -> str:
    """With aliases replaced: tl is fil, jpn is ja and en-UK is en-GB."""
    language, *rest = tag.split("-")
    language, *implied = _cldr("language_aliases").get(language, language).split("_")
    countries = [_cldr("territory_aliases").get(subtag, [subtag])[0] for subtag in rest]
    scripts = [subtag for subtag in implied if len(subtag) == 4 and all(len(it) != 4 for it in rest)]
    return "-".join([language, *scripts, *countries])


def parent_of(tag: str) -> str | None:
    """The parent, where it isn't simply the tag cut short: es-419 for es-MX."""
    parent: str = _cldr("parent_exceptions").get(tag.replace("-", "_"), "root")
    return None if parent in ("root", "und") else parent.replace("_", "-")


@lru_cache(maxsize=1024)
def language_warning(tag: str) -> ValueWarning | None:
    from babel.localedata import exists

    language, likely = tag.partition("-")[0], _cldr("likely_subtags")
    current = current_form(language).partition("-")[0]
    # CLDR leaves out a country whose likeliest language is English.
    meant, _, script = likely.get(f"und_{language.upper()}", "").partition("_")
    if tag in _USUALLY_COUNTRIES or (meant and not exists(current)):
        meant += "-Hant" if script.startswith("Hant") else ""
        return ValueWarning("unknown_language", "locale", f'"{language}" is a country\'s code. Did you mean "{meant}"?')
    if current in likely or exists(current):
        return None
    return ValueWarning("unknown_language", "locale", f'"{language}" is not a language\'s code, such as en or ja.')
