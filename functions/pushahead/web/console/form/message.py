"""The message, its translations and its variants, to and from the form's fields."""

import re
from contextlib import suppress
from copy import deepcopy
from string import ascii_lowercase

from pushahead.messages.parts import part, text_at
from pushahead.messages.variants import NAME_PATTERN
from pushahead.values.errors import Invalid, Json
from pushahead.web.console.form import fields
from pushahead.web.console.form.fields import Values, as_json, form_error, read_json, read_pairs, row_values, rows

TEXTS, TRANSLATED = ("title", "body", "image"), ("title", "body")
# With more, a field for each variant in each language would pass the limit on a form's fields.
MOST_LOCALES_BY_VARIANT = 20
_WEB_LINK = ("webpush", "fcmOptions", "link")
# A web address whose https:// is missing or mistyped. An app's own link, such as shop://sale or /sale, is neither.
_LACKS_SCHEME = re.compile(r"(//)?([\w-]+\.)+[a-z]{2,}(:\d+)?([/?#]|$)|https?(:(?!//)|;?//)", re.IGNORECASE)


def values_of(booking: Json) -> Values:
    extras = deepcopy(booking["message"])
    values = {name: _take_text(extras, "notification", name) for name in TEXTS}
    link = part(extras, "data").get("link", "")
    is_plain = isinstance(link, str) and _holds("link", link)
    # One that the Link field would store differently stays among the data.
    if is_plain and (not _opens_on_the_web(link) or part(extras, *_WEB_LINK[:-1]).get("link") == link):
        values["link"] = _take(extras, "data", "link")
        if _opens_on_the_web(link):
            _take(extras, *_WEB_LINK)
    values |= {"data": _data_text(extras.pop("data", None) or {}), "extras": as_json(extras)}
    for number, (tag, text) in enumerate((booking.get("locales") or {}).items()):
        values |= row_values(f"locale-{number}", tag=tag, **text)
    for number, (name, patch) in enumerate((booking.get("variants") or {}).items()):
        values |= _variant_values(f"variant-{number}", name, deepcopy(patch), values)
    return values


def _variant_values(row: str, name: str, patch: Json, values: Values) -> Values:
    texts = {text: _take_text(patch, "message", "notification", text) for text in TEXTS}
    translated = {
        f"{row}-{locale}-{text}": _take_text(patch, "locales", values[f"{locale}-tag"], text)
        for locale in rows(values, "locale")[:MOST_LOCALES_BY_VARIANT]
        for text in TRANSLATED
    }
    return row_values(row, name=name, others=as_json(patch), **texts) | translated


def with_translation(values: Values) -> Values:
    return _with_variant_translations(fields.with_row(values, "locale"))


def with_variant(values: Values) -> Values:
    """The first comes with another, which is the message as it stands."""
    for _ in range(1 if rows(values, "variant") else 2):
        taken = {values[f"{row}-name"].lower() for row in rows(values, "variant")}
        name = next((letter for letter in ascii_lowercase if letter not in taken), "")
        values = values | row_values(fields.next_row(values, "variant"), name=name)
    return _with_variant_translations(values)


def texts(values: Values, prefixes: list[str]) -> Values:
    """What a preview shows. Each text comes from the first of the prefixes whose field has one."""
    return {text: next(filter(str.strip, (values.get(it + text, "") for it in prefixes)), "") for text in TEXTS}


def leading_variant(values: Values, winner: str | None) -> str | None:
    """The row of the variant that previews show. With variants, the main message is never sent as it stands."""
    variants = rows(values, "variant")
    return next((row for row in variants if winner in (None, values[f"{row}-name"])), None)


def _with_variant_translations(values: Values) -> Values:
    locales = rows(values, "locale")[:MOST_LOCALES_BY_VARIANT]
    names = (f"{row}-{locale}-{text}" for row in rows(values, "variant") for locale in locales for text in TRANSLATED)
    return dict.fromkeys(names, "") | values


def body_of(values: Values) -> Json:
    return {
        "message": _message(values),
        "strict": values["lenient"] != "yes",
        "locales": _locales(values) or None,
        "variants": _variants(values) or None,
    }


def _message(values: Values) -> Json:
    message = read_json(values, "extras")
    for name in TEXTS:
        _put(message, ("notification", name), _read(values, name), name)
    for key, value in read_pairs(values, "data").items():
        _put(message, ("data", key), value, "data", even_empty=True)
    link = _read(values, "link")
    _put(message, ("data", "link"), link, "link")
    if _opens_on_the_web(link):
        _put(message, _WEB_LINK, link, "link")
    return message


def _variants(values: Values) -> Json:
    variants: Json = {}
    for row in rows(values, "variant"):
        if not re.fullmatch(NAME_PATTERN, name := values[f"{row}-name"].strip()):
            raise form_error(f"{row}-name", "Give a short name in letters, digits and dashes, such as b or last-day")
        if name in variants:
            raise form_error(f"{row}-name", "Another variant has this name")
        variants[name] = _variant(row, values)
    return variants


def _locales(values: Values) -> Json:
    locales: Json = {}
    for row in rows(values, "locale"):
        tag, text = values[f"{row}-tag"].strip(), {it: _read(values, f"{row}-{it}") for it in TRANSLATED}
        if tag in locales:
            raise form_error(f"{row}-tag", "This language is listed twice")
        if tag:
            locales[tag] = {name: words for name, words in text.items() if words}
        elif any(words for name, words in values.items() if fields.is_in(row, name)):
            raise form_error(f"{row}-tag", "Say which language this is, such as fr or pt-BR")
    return locales


def _variant(row: str, values: Values) -> Json:
    patch = read_json(values, f"{row}-others")
    for text in TEXTS:
        _put(patch, ("message", "notification", text), _read(values, f"{row}-{text}"), f"{row}-{text}")
    for locale in rows(values, "locale"):
        for text in TRANSLATED:
            name = f"{row}-{locale}-{text}"
            _put(patch, ("locales", values[f"{locale}-tag"].strip(), text), _read(values, name), name)
    return patch


def _read(values: Values, name: str) -> str:
    """A text that is only spaces counts as empty, and a link or an image loses the spaces around it."""
    text, kind = values.get(name, ""), name.rpartition("-")[2]
    if kind not in ("link", "image"):
        return text if text.strip() else ""
    if _LACKS_SCHEME.match(url := text.strip()):
        raise form_error(name, "Start this with https://" + (", or your app's own scheme" if kind == "link" else ""))
    if "{" not in url and re.match(r"https?://\S*\s", url):
        raise form_error(name, "This has a space in it. Take that out, or write it as %20")
    return url


def _holds(kind: str, text: str) -> bool:
    """Whether that kind of field would give the text back as it is."""
    with suppress(Invalid):
        return _read({kind: text}, kind) == text
    return False


def _take_text(tree: Json, *path: str) -> str:
    """One that its field would change stays in the JSON."""
    return _take(tree, *path) if _holds(path[-1], text_at(tree, path) or "") else ""


def _opens_on_the_web(link: str) -> bool:
    """FCM takes only an HTTPS link for a browser, and no attribute is filled in there."""
    return link.startswith("https://") and "{" not in link


def _take(tree: Json, *path: str) -> str:
    """Removes the text at `path`, and any object that this leaves empty. What isn't text stays."""
    held = tree.get(path[0])
    if len(path) == 1:
        return str(tree.pop(path[0])) if held and isinstance(held, str) else ""
    text = _take(held, *path[1:]) if isinstance(held, dict) else ""
    if text and not held:
        del tree[path[0]]
    return text


def _put(tree: Json, path: tuple[str, ...], value: object, name: str, *, even_empty: bool = False) -> None:
    if not (value or even_empty):
        return
    twice = form_error(name, "This is also given under the data or the other fields; keep one")
    for key in path[:-1]:
        if tree.get(key) in (None, []):  # PHP writes an empty object as [].
            tree[key] = {}
        if not isinstance(tree := tree[key], dict):
            raise twice
    if tree.get(path[-1]):
        raise twice
    tree[path[-1]] = value


def _data_text(data: Json) -> str:
    lines = "\n".join(f"{key}={value}" for key, value in data.items())
    with suppress(Invalid):
        if "\r" not in lines and read_pairs({"data": lines}, "data") == data:
            return lines
    return as_json(data)
