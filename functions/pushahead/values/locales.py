"""Locales as devices write them, and which text or segment each one falls under.

langcodes is imported where it is first needed, which a push with no translations never reaches.
"""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from pushahead.values.json_values import excerpt
from pushahead.values.warnings import ValueWarning

if TYPE_CHECKING:
    from langcodes import Language

# Longer than any real locale with all its extensions.
_MAX_LENGTH = 200
# Java, and so older Android, still reports the codes that ISO withdrew in 1989.
_RENAMED_LANGUAGES = {"iw": "he", "in": "id", "ji": "yi"}
_POSIX_SCRIPTS = {"latin": "latn", "cyrillic": "cyrl"}
# Chinese text is written per script, but many devices report only a region.
_CHINESE_REGIONS = frozenset({"CN", "SG", "TW", "HK", "MO"})
# Bokmål goes by both no and nb. Nynorsk is Norwegian too, but is not Bokmål.
_ALSO_READ_BY = {"no": ("nb", "nn"), "nb": ("no",)}
# The countries that CLDR puts under a locale. langcodes has no such table.
_EUROPE = "AT BE CH CZ DE DK EE ES FI FR GE HU IT LT LV NL NO PL PT RO SE SI SK UA"
_REGIONS = {
    "es-419": "AR BO BR BZ CL CO CR CU DO EC GT HN JP MX NI PA PE PR PY SV US UY VE",
    "en-150": _EUROPE,
    "en-001": f"150 {_EUROPE} "
    "AG AI AU BB BM BS BW BZ CC CK CM CX CY DG DM ER FJ FK FM GB GD GG GH GI GM GS GY HK ID IE IL IM IN IO JE JM "
    "KE KI KN KY LC LR LS MG MO MS MT MU MV MW MY NA NF NG NR NU NZ PG PK PN PW RW SB SC SD SG SH SL SS SX SZ TC "
    "TK TO TT TV TZ UG VC VG VU WS ZA ZM ZW",
}
_SHARED_TEXTS = _REGIONS | {"pt-PT": "AO CH CV FR GQ GW LU MO MZ ST TL", "zh-Hant-HK": "MO"}
_OTHER_COUNTRY = 4  # As a distance. Another script is further.
# Real but small languages, whose codes are far more often written for a country, such as Korea or Taiwan.
_USUALLY_COUNTRIES = frozenset({"ae", "bi", "br", "ch", "cr", "kg", "kr", "li", "na", "se", "sm", "tw"})

_LOCALE = re.compile(
    r"""
    (?P<language>[a-z]{2,3})
    (-(?P<script>[a-z]{4}))?
    (-r?(?P<region>[a-z]{2}|[0-9]{3})(-(jp|th|ny))?)?  # Android's zh-rTW; Java's ja_JP_JP
    (?P<variants>(-([a-z0-9]{5,8}|[0-9][a-z0-9]{3}))*)
    (-+\#(?P<java_script>[a-z]{4}))?
    (-+\#?[a-z](-[a-z0-9]{1,8})+)?  # Extensions choose calendars and units, never the language.
    (\.[a-z0-9-]+)?
    (@(?P<modifier>[a-z0-9=;/+-]*))?
    """,
    re.VERBOSE,
)


def normalize_locale(text: str) -> str:
    """The BCP 47 form of a locale from Android, iOS, a browser or POSIX."""
    found = _LOCALE.fullmatch(text.strip().lower().replace("_", "-")) if len(text) <= _MAX_LENGTH else None
    if not found:
        raise ValueError(f"'{excerpt(text)}' is not a locale; use a language tag such as ja, en-US or zh-Hant-TW")
    language = _RENAMED_LANGUAGES.get(found["language"], found["language"])
    script = found["script"] or found["java_script"] or _POSIX_SCRIPTS.get(found["modifier"], "")
    region = found["region"] or ""
    return "-".join(filter(None, [language, script.title(), region.upper()])) + found["variants"]


def best_locale(locale: str | None, offered: Collection[str]) -> str | None:
    """Which of the `offered` locales, which must be normalised, a device reads."""
    return covering_locale(locale, offered) or _likely_locale(locale, offered)


def covering_locale(locale: str | None, offered: Collection[str]) -> str | None:
    """The most specific of the `offered` locales that takes in everyone who has this one."""
    if not offered or not (tag := _normalized(locale)):
        return None
    if tag in offered:
        return tag
    device = _parsed(tag)
    covering = [it for it in offered if _covers(it, device, _SHARED_TEXTS)]
    return max(covering, key=lambda it: _specificity(it, device), default=None)


def _likely_locale(locale: str | None, offered: Collection[str]) -> str | None:
    """The closest to what a device most likely means, which for zh is zh-Hans-CN.

    Distance alone would give Danes the Norwegian text, and Americans the one for en-GB, in place of the default.
    """
    if not offered or not (tag := _normalized(locale)) or _parsed(tag).language is None:
        return None
    from langcodes import closest_supported_match

    likely = _parsed(tag).maximize()
    suitable = [it for it in offered if _covers(it, likely, _SHARED_TEXTS)]
    return closest_supported_match(likely, suitable, max_distance=_OTHER_COUNTRY)


def locale_matches(locale: str | None, wanted: Collection[str]) -> bool:
    """Whether a device is in one of the `wanted` locales: ja takes in ja-JP, but not the other way round.

    Angola reads Portugal's text, but a push for pt-PT is not meant for it.
    """
    tag = _normalized(locale)
    return tag is not None and any(_covers(it, _parsed(tag), _REGIONS) for it in wanted)


@lru_cache(maxsize=1024)
def language_warning(tag: str) -> ValueWarning | None:
    from langcodes import Language, tag_is_valid

    language = tag.partition("-")[0]
    if tag_is_valid(language) and tag not in _USUALLY_COUNTRIES:
        return None
    likely = Language.make(territory=language.upper()).maximize()
    if likely.language in (None, "en"):  # English is also the answer for what is no country.
        message = f'"{language}" is not a language\'s code, such as en or ja.'
    else:
        meant = "zh-Hant" if likely.script == "Hant" else likely.language
        message = f'"{language}" is a country\'s code. Did you mean "{meant}"?'
    return ValueWarning("unknown_language", "locale", message)


def _normalized(locale: str | None) -> str | None:
    try:
        return normalize_locale(locale or "")
    except ValueError:
        return None


@lru_cache(maxsize=8_192)  # Room for the longest list in a segment, and the locales of its devices.
def _parsed(tag: str) -> "Language":
    """With aliases replaced: tl is fil, jpn is ja and en-UK is en-GB."""
    from langcodes import Language

    parsed = Language.get(tag).prefer_macrolanguage()
    if parsed.language == "zh" and parsed.territory in _CHINESE_REGIONS:
        return parsed.maximize()
    return parsed


def _covers(tag: str, device: "Language", groups: Mapping[str, str]) -> bool:
    """Whether all that the tag says is true of the device."""
    wider = _parsed(tag)
    if device.language != wider.language and device.language not in _ALSO_READ_BY.get(wider.language or "", ()):
        return False
    if wider.script not in (None, device.script) or wider.variants not in (None, device.variants):
        return False
    return wider.territory in (None, device.territory) or device.territory in groups.get(tag, "").split()


def _specificity(tag: str, device: "Language") -> tuple[bool | str, ...]:
    """A script counts for more than a country, and a country for more than a region."""
    offered = _parsed(tag)
    return (
        offered.language == device.language,
        bool(offered.variants),
        f"-{offered.script}" in tag,  # Written, and not only implied.
        bool(offered.territory) and offered.territory == device.territory,
        tag,  # A region sorts above its bare language, and en-150 above en-001.
    )
