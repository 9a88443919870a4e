import pytest

from pushahead.reservations.bookings import Wording
from pushahead.values.locales import best_locale, language_warning, locale_matches, normalize_locale


@pytest.mark.parametrize(
    ("written", "normal"),
    [
        (" JA ", "ja"),
        ("ja_JP", "ja-JP"),
        ("JA-jp", "ja-JP"),
        ("zh-hant-tw", "zh-Hant-TW"),
        ("zh_TW_#Hant", "zh-Hant-TW"),
        ("zh__#Hans", "zh-Hans"),
        ("zh_CN_#Hans_u-fw-mon", "zh-Hans-CN"),
        ("zh-rTW", "zh-TW"),
        ("en_US.UTF-8", "en-US"),
        ("en_US@calendar=japanese;rg=jpzzzz", "en-US"),
        ("en-US-u-ca-gregory", "en-US"),
        ("ja_JP_JP_#u-ca-japanese", "ja-JP"),
        ("sr_RS@latin", "sr-Latn-RS"),
        ("es-419", "es-419"),
        ("ca-ES-VALENCIA", "ca-ES-valencia"),
        ("fil_PH", "fil-PH"),
        ("iw_IL", "he-IL"),
        ("in", "id"),
    ],
)
def test_every_platforms_spelling_becomes_bcp_47(written, normal):
    assert normalize_locale(written) == normal == normalize_locale(normal)


@pytest.mark.parametrize("text", ["", "C", "japanese", "日本語", "ja-", "ja JP", "en,ja", "*", "en-" + "a" * 300])
def test_what_is_not_a_locale_is_refused(text):
    with pytest.raises(ValueError, match="is not a locale"):
        normalize_locale(text)


@pytest.mark.parametrize(
    ("locale", "preferences"),
    [
        ("ja-JP", ["ja-JP", "ja"]),
        ("zh-Hant-TW", ["zh-Hant-TW", "zh-Hant", "zh-TW", "zh"]),
        ("zh-TW", ["zh-TW", "zh-Hant-TW", "zh-Hant", "zh"]),
        ("zh-Hans-TW", ["zh-Hans", "zh"]),
        ("zh_CN", ["zh-Hans", "zh"]),
        ("zh", ["zh", "zh-Hans"]),
        ("zh-HK", ["zh-Hant", "zh"]),
        ("zh-JP", ["zh", "zh-Hans"]),
        ("ja", ["ja", "ja-JP"]),
        ("fr", []),
        ("not a locale", []),
        (None, []),
    ],
)
def test_the_most_specific_text_is_chosen_first(locale, preferences):
    offered = {"ja", "ja-JP", "zh", "zh-TW", "zh-Hant", "zh-Hans", "zh-Hant-TW"}
    chosen = []
    while best := best_locale(locale, offered):
        chosen.append(best)
        offered.remove(best)
    assert chosen == preferences


def test_a_segment_takes_in_narrower_locales_only():
    assert locale_matches("ja-JP", ["en", "ja"])
    assert not locale_matches("ja", ["ja-JP"])
    assert locale_matches("zh-TW", ["zh-Hant"])
    assert not locale_matches("zh", ["zh-Hans"])
    assert not locale_matches("fil", ["fi"])
    assert not locale_matches(None, ["ja"])


@pytest.mark.parametrize(
    ("locale", "offered", "chosen"),
    [
        ("es_MX", ["es", "es-419"], "es-419"),
        ("es-ES", ["es-419"], None),
        ("pt-AO", ["pt", "pt-PT"], "pt-PT"),
        ("en-AT", ["en", "en-001"], "en-001"),
        ("zh-MO", ["zh-Hant", "zh-Hant-HK"], "zh-Hant-HK"),
        ("nb-NO", ["no"], "no"),
        ("no", ["nb"], "nb"),
        ("tl-PH", ["fil"], "fil"),
        ("fil", ["tl"], "tl"),
        ("jpn", ["ja"], "ja"),
        ("en-GB", ["en", "en-UK"], "en-UK"),
    ],
)
def test_parents_and_aliases_are_followed(locale, offered, chosen):
    assert best_locale(locale, offered) == chosen


@pytest.mark.parametrize(
    ("locale", "offered"),
    [
        ("zh-TW", "zh-Hans"),
        ("zh-HK", "zh-CN"),
        ("zh", "zh-Hant"),
        ("sr-Latn", "sr-RS"),
        ("da", "nb"),
        ("gsw", "de"),
        ("uk", "ru"),
        ("nn", "nb"),
        ("hi-Latn", "en-IN"),
        ("en-US", "en-GB"),
        ("en-AU", "en-150"),
        ("und", "en"),
    ],
)
def test_a_text_for_another_language_script_or_country_does_not_replace_the_default(locale, offered):
    assert best_locale(locale, [offered]) is None


def test_a_text_key_from_another_variant_is_never_narrowed():
    """Devices in Taiwan have the key zh too, if that is all that was offered for them."""
    wording = Wording({"notification": {"title": "Sale"}}, {"zh-Hans": {"title": "促销"}})
    assert wording.in_locale("zh") == wording.message


def test_a_segment_takes_in_a_regions_countries_but_no_other_country():
    assert locale_matches("es-MX", ["es-419"])
    assert not locale_matches("pt-AO", ["pt-PT"])


@pytest.mark.parametrize(
    ("typed", "meant"), [("jp", "ja"), ("kr", "ko"), ("cn", "zh"), ("tw", "zh-Hant"), ("dk", "da")]
)
def test_a_country_in_place_of_a_language_draws_a_suggestion(typed, meant):
    assert f'"{meant}"' in language_warning(typed).message


def test_only_real_languages_draw_no_warning():
    assert [tag for tag in ["ja", "no", "tl", "fil", "uk", "es-419", "se-NO", "xx"] if language_warning(tag)] == ["xx"]
