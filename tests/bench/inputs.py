"""The costliest requests that fit in 30 MB, each sent to a `create_reservation` or `send` of its own."""

import json
import re
import tempfile
from itertools import islice, product
from pathlib import Path
from string import ascii_letters

import requests
from urllib3 import encode_multipart_formdata

from tests.bench.costly_files import DEVICES, FILE_CASES, UPLOAD
from tests.bench.report import Report
from tests.support.function_process import FunctionProcess
from tests.support.product import MESSAGE, tokens

MEGABYTES, CPU_SECONDS = 400, 10
ROOM = 29_900_000
BOOK, PUSH = "POST /v1/reservations", "POST /push"
EDIT, FORM, SIGN_IN, TASK = "PATCH /v1/reservations/mine", "POST /console/book", "POST /console/sign-in", "POST /"


def words(count, shape="{}"):
    return [shape.format("".join(letters)) for letters in islice(product(ascii_letters, repeat=4), count)]


def filled(unit, start=""):
    return start + unit * (ROOM // len(unit.encode()))


def booking(to, **fields):
    return {"send_at": "2030-01-01T10:00Z", "to": to, "message": MESSAGE, **fields}


def segment(**conditions):
    return booking({"segment": conditions})


def entry(**fields):
    return {"token": ["ok"], "platform": 2, "message": "Hello", **fields}


def batch(addresses):
    return {"notifications": [entry(token=addresses[number::100]) for number in range(100)]}


def form(**fields):
    fields = {"csrf": "CSRF", "key": "k", "title": "Sale 🎉", "when": "now", "source": "tokens", **fields}
    return encode_multipart_formdata(fields, boundary="part")[0]


def tagged_devices():
    return {"devices": [{"token": it, "tags": words(100, f"{{}}-{n:018}")} for n, it in enumerate(tokens(10_000))]}


def fids(count, shape="{}"):
    return "\n".join(shape.format(f"c{number:021}") for number in range(count))


# What is sent, where, the status that it must get, and how to make it.
CASES = [
    ("100,000 tokens of 295 characters", BOOK, 201, lambda: booking({"tokens": words(100_000, "{:x<295}")})),
    ("2.4 million repeats of a platform", BOOK, 201, lambda: segment(platforms=["ios"] * 2_400_000)),
    ("2.4 million zeros as platforms", BOOK, 422, lambda: segment(platforms=[0] * 2_400_000)),
    ("200,000 locales", BOOK, 422, lambda: segment(locales=words(200_000, "en-a{}"))),
    ("2.4 million tags", BOOK, 422, lambda: segment(tags=words(2_400_000, "{}-tag"))),
    ("2.4 million tags with an emoji", BOOK, 413, lambda: segment(tags=words(2_400_000, "{}🎉"))),
    ("1.2 million tags with an emoji", BOOK, 422, lambda: segment(tags=words(1_200_000, "{:x<16}🎉"))),
    ("2.4 million nested objects", BOOK, 413, lambda: '{"to":[' + ('{"":' * 99 + "0" + "}" * 99 + ",") * 24_000),
    ("one text with an emoji", BOOK, 422, lambda: booking({"all": True}, time_zone=filled("A", " 🎉"))),
    ("one field name with an emoji", BOOK, 422, lambda: booking({filled("A", "🎉"): 1})),
    ("one platform that Unicode expands", BOOK, 422, lambda: segment(platforms=[filled("\ufdfa")])),
    ("a patch of 290,000 locales", EDIT, 422, lambda: {"locales": dict.fromkeys(words(290_000, "en-a{}"), "x" * 80)}),
    ("10,000 devices with 100 tags each", DEVICES, 200, tagged_devices),
    ("a device with 2.4 million fields", DEVICES, 413, lambda: {"devices": [dict.fromkeys(words(2_400_000), 0)]}),
    ("a device with 290,000 fields", DEVICES, 422, lambda: {"devices": [dict.fromkeys(words(290_000), 0)]}),
    ("15 million repeats of a tag", DEVICES, 200, lambda: "token,tags\n" + ("ok," + "a;" * 1_490 + "\n") * 10_000),
    ("10,000 rows of 990 cells", DEVICES, 422, lambda: "token\n" + ("ab," * 990 + "\n") * 10_000),
    ("30 MB of tokens", UPLOAD, 201, lambda: "\n".join(tokens(182_000))),
    ("30 MB of FIDs", UPLOAD, 201, lambda: fids(1_300_000)),
    ("30 MB of FIDs under an emoji", UPLOAD, 201, lambda: "Sale 🎉\nfid\n" + fids(1_299_000)),
    ("one line of commas", UPLOAD, 422, lambda: filled(",")),
    ("1.5 million rows of one character", UPLOAD, 413, lambda: "1\n" * 1_500_000),
    ("30 million empty lines", UPLOAD, 413, lambda: filled("\n", "token\n")),
    ("30 million empty cells", UPLOAD, 201, lambda: filled("1" + "," * 999 + "\n", "token" + "," * 999 + "\n")),
    ("15 million apostrophes", UPLOAD, 201, lambda: filled("1" + ",'" * 999 + "\n", "token" + ",a" * 999 + "\n")),
    ("the header again and again", UPLOAD, 413, lambda: filled("TOKEN" + ",-" * 99 + "\n", "token" + ",-" * 99 + "\n")),
    ("titles of 10 million words", UPLOAD, 422, lambda: (("ab " * 40_000 + ",") * 8 + "\n") * 29 + tokens(1)[0]),
    ("30 MB in no known encoding", UPLOAD, 422, lambda: b"\x83\x41\xe9" * (ROOM // 3)),
    ("30 MB of tokens", PUSH, 200, lambda: batch(tokens(180_000))),
    ("2.4 million short tokens", PUSH, 400, lambda: batch(words(2_400_000))),
    ("500,000 short tokens", PUSH, 200, lambda: batch(words(500_000, "{:x<56}"))),
    ("1.2 million {} in extend", PUSH, 400, lambda: {"notifications": [entry(extend=[{}] * 1_200_000)]}),
    ("290,000 {} in extend", PUSH, 200, lambda: {"notifications": [entry(extend=[{}] * 290_000)]}),
    ("290,000 entries", PUSH, 400, lambda: {"Notifications": [{}] * 290_000}),
    ("5 million halves of an emoji", PUSH, 400, lambda: filled("\\ud83d", '{"a":"') + '"}'),
    ("15 million backslashes", PUSH, 400, lambda: filled("\\\\", '{"a":"\\ud83d') + '"}'),
    ("100,000 pasted tokens", FORM, 200, lambda: form(addresses="\r\n".join(words(100_000, "{:x<285}:")))),
    ("29 MB with no CSRF token", FORM, 403, lambda: form(csrf="", addresses="\r\n".join(tokens(170_000)))),
    ("10 million escapes, no CSRF token", FORM, 413, lambda: filled("%41", "addresses=")),
    ("15 million fields, no CSRF token", FORM, 413, lambda: filled("a&")),
    ("30 million quotes, no CSRF token", FORM, 413, lambda: filled('"', "addresses=")),
    ("10 million escapes from a stranger", SIGN_IN, 413, lambda: filled("%41", "key=")),
    ("15 million zeros", TASK, 204, lambda: filled("0,", '{"v":[') + "0]}"),
    *FILE_CASES,
]


def inputs(fcm, report: Report):
    """The peak memory of a fresh process, start-up included, and the CPU time of one request to it."""
    rows = []
    for name, route, status, make in CASES:
        got, size, megabytes, seconds = measure(fcm, route, make())
        rows.append((route.partition("?")[0], name, size, got, megabytes, seconds, got == status))
    report.table(
        ["route", "body", "MB sent", "status", "peak MB", "CPU s"],
        [
            [route, name, f"{size:.1f}", got, f"{peak:.0f}", f"{cpu:.1f}"]
            for route, name, size, got, peak, cpu, _ in rows
        ],
    )
    report.target("requests that got another status than expected", sum(not row[6] for row in rows), at_most=0)
    report.target("peak MB of the worst request", max(row[4] for row in rows), at_most=MEGABYTES)
    report.target("CPU seconds of the worst request", max(row[5] for row in rows), at_most=CPU_SECONDS)


def measure(fcm, route, body):
    from pushahead.local.cloud import LocalCloud, Options

    if isinstance(body, dict):
        body = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    body = body.encode() if isinstance(body, str) else body
    (method, path), target = route.split(), "send" if route == TASK else "create_reservation"
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCloud(Path(folder), Options(fcm_url=fcm.url, ca_file=fcm.certificate)) as local,
        FunctionProcess(target, local.environment(), Path(folder) / "function.log") as function,
        requests.Session() as http,
    ):
        local.dispatcher.stop()  # Only the request is measured, so nothing need be sent.
        url, http.trust_env = function.ready().url, False
        # With a key, the body is also fingerprinted.
        http.headers.update({"Authorization": "Bearer local", "Idempotency-Key": "once"})
        if route == EDIT:
            http.put(url + path, json=booking({"all": True})).raise_for_status()
        if route in (FORM, SIGN_IN):
            http.headers["Content-Type"] = "application/x-www-form-urlencoded"
        if route == FORM:
            body = body.replace(b"CSRF", sign_in(http, url).encode(), 1)
        if body.startswith(b"--part"):
            http.headers["Content-Type"] = "multipart/form-data; boundary=part"
        options = {"kind": "fids"} if route == UPLOAD and b"c000" in body[:50] else {}
        before = function.cpu_seconds()
        reply = http.request(method, url + path, params=options, data=body, timeout=600)
        return reply.status_code, len(body) / 1e6, function.peak_megabytes(), function.cpu_seconds() - before


def sign_in(http, url):
    """The session's CSRF token. Cookies are passed by hand, since they are marked Secure and this is plain HTTP."""

    def visit(method, path, fields=None):
        reply = http.request(method, f"{url}/console/{path}", data=fields, allow_redirects=False)
        if cookie := reply.headers.get("Set-Cookie"):
            http.headers["Cookie"] = cookie.partition(";")[0]
        return "".join(re.findall(r'name="csrf" value="([^"]+)"', reply.text)[:1])

    visit("POST", "sign-in", {"key": "local", "csrf": visit("GET", "sign-in")})
    return visit("GET", "book")
