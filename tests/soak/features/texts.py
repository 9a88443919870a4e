"""Translations and templates. Each device gets its own language and its own name, however often it is retried."""

from dataclasses import replace

from tests.soak.extensions import check_case, may_skip, option

NAME = "{{ name }}"


@option
def translated_and_personal(history, random, version):
    if version.addresses[0] not in history.devices or random.random() < 0.5:
        return version
    template = random.random() < 0.6
    name = NAME if template else "all"
    fields = {"template": template, "locales": {"ja": {"title": f"やあ {name}"}}}
    return replace(version, title=f"Hello {name}", fields=version.fields | fields)


def _name(history, address):
    return history.devices.get(address, {}).get("attributes", {}).get("name")


@may_skip("MISSING_ATTRIBUTE")
def they_have_no_name(history, case, address):
    return case.promise.version.fields.get("template") and not _name(history, address)


@check_case
def each_gets_their_own_text(history, case):
    version = case.promise.version
    locales = version.fields.get("locales")
    for request in history.requests[case.name]:
        is_translated = locales and history.devices[request.address].get("locale") == "ja-JP"
        title = locales["ja"]["title"] if is_translated else version.title
        title = title.replace(NAME, _name(history, request.address) or "(must be skipped)")
        assert request.message["notification"]["title"] == title, f"its title is not {title}: {request}"
    history.count("translated pushes", bool(locales))
    history.count("pushes with a template", bool(version.fields.get("template")))
