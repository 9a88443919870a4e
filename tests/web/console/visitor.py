"""Someone at the console with scripts turned off: pages are parsed, and forms are submitted as a browser would."""

import re
from html.parser import HTMLParser

import requests

KEYS = "local:admin:local,ann:write:write-key,bob:read:read-key"
VOID = {"input", "meta", "link", "img", "br"}


class Element:
    def __init__(self, tag, attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def __getitem__(self, name):
        return self.attributes[name]

    def all(self, tag=None, **attributes):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if tag in (None, child.tag) and attributes.items() <= child.attributes.items():
                    found.append(child)
                found += child.all(tag, **attributes)
        return found

    def one(self, tag=None, **attributes):
        (element,) = self.all(tag, **attributes)
        return element

    @property
    def raw_text(self):
        return "".join(child if isinstance(child, str) else child.raw_text for child in self.children)

    @property
    def text(self):
        return " ".join(self.raw_text.split())

    @property
    def fields(self):
        fields = {}
        for control in self.all():
            given = control.attributes
            if control.tag == "textarea":
                fields[given["name"]] = re.sub(r"\r\n?|\n", "\r\n", control.raw_text.removeprefix("\n"))
            elif control.tag == "select":
                options = control.all("option")
                fields[given["name"]] = next((it for it in options if "selected" in it.attributes), options[0])["value"]
            elif control.tag == "input" and (given.get("type") not in ("checkbox", "radio") or "checked" in given):
                fields[given["name"]] = re.sub(r"[\r\n]", "", given.get("value", ""))
        return fields


class Page(Element, HTMLParser):
    def __init__(self, reply, visitor):
        Element.__init__(self, "document")
        HTMLParser.__init__(self)
        self.reply, self.status, self.visitor, self._open = reply, reply.status_code, visitor, [self]
        self.path = reply.url.removeprefix(visitor.url)
        self.feed(reply.text)

    def handle_starttag(self, tag, attributes):
        self._open[-1].children.append(element := Element(tag, attributes))
        if tag not in VOID:
            self._open.append(element)

    def handle_endtag(self, tag):
        assert self._open.pop().tag == tag, f"</{tag}> closes something else in {self.path}"

    def handle_data(self, data):
        self._open[-1].children.append(data)

    @property
    def id(self):
        """Of the reservation or schedule that it shows."""
        assert self.status == 200, self.text
        return re.fullmatch(r"/console/(?:reservations|schedules)/([^/?]+)(\?.*)?", self.path)[1]

    @property
    def buttons(self):
        return [button.text for button in self.one("main").all("button")]

    @property
    def figures(self):
        """What was read from a file."""
        return {it.one("dt").text: it.one("dd").text for it in self.one(id="review").one("dl").all("div")}

    def question_about(self, action):
        """The one that is asked before this is posted."""
        (question,) = [it for it in self.all("details") if it.all("form", action=action)]
        return question

    def press(self, label, /, **typed):
        ((form, button),) = [(form, it) for form in self.all("form") for it in form.all("button") if it.text == label]
        fields = form.fields | ({button["name"]: button["value"]} if "name" in button.attributes else {})
        assert typed.keys() <= fields.keys()
        if form.attributes.get("method") == "post":
            return self.visitor.post(form["action"], fields | typed)
        return self.visitor.get(form["action"], params=fields | typed)

    def follow(self, label):
        return self.visitor.get(next(link["href"] for link in self.all("a") if link.text == label))

    def error(self, field):
        assert self.one(id=field).attributes.get("aria-invalid"), self.text
        return self.one(id=f"{field}-note").text


class Visitor:
    def __init__(self, url, key=None):
        self.url, self.http = url, requests.Session()
        self.http.trust_env = False
        if key:
            assert self.get("/console/sign-in").press("Sign in", key=key).path == "/console"

    def get(self, path, **options):
        return Page(self.http.get(self.url + path, timeout=240, **options), self)

    def post(self, path, fields, **options):
        return Page(self.http.post(self.url + path, fields, timeout=240, **options), self)

    def upload(self, path, content, **fields):
        return self.post(path, {"csrf": self.csrf} | fields, files={"file": ("list.csv", content)})

    def find(self, text):
        return self.get("/console/people").press("Search", text=text)

    def csv(self, path):
        reply = self.http.get(self.url + path, timeout=240)
        assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
        return reply

    @property
    def csrf(self):
        return self.get("/console/schedules").all("input", name="csrf")[0]["value"]
