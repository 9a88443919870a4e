"""Many requests at once over HTTP/2, each reaching the server at most once.

libcurl resends a POST by itself when a reused connection dies, which would duplicate a push. So each request counts
its departures and aborts a second one, unless the server refused the first stream and so provably ignored it.
libcurl has no option that stops the resend, and no code or callback that tells the two causes apart. It reports a
refusal only in its trace, which is why pycurl is pinned. Should the wording change, a refusal reads as "no answer": a
slower retry, never a hidden one.
"""

import selectors
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import certifi
import pycurl

from pushahead.cloud.config import is_loopback
from pushahead.cloud.providers.answers import ACCEPTED, Answer, Verdict

STREAMS_PER_CONNECTION = 100  # FCM answers more with GOAWAY.
IDLE_CONNECTIONS = 32  # Kept open between turns: room for 3,200 requests at once.
LONGEST_BODY = 16_384  # Real error bodies are under 2 KB.
MOST_REFUSALS = 20  # How often one request is sent again after the server refused its stream unread.
# Seconds to let replies pile up between reads. A read costs time for every open stream, however few have replies.
GATHER = 0.01
# After a GOAWAY, libcurl can overlook an answer that has arrived. So we poll every socket this often, in seconds.
VISIT_ALL_EVERY = 0.2

RECALLED = Answer(Verdict.RECALLED)

_SELECTOR_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}
_CERTIFICATE_ALERTS = ("alert bad certificate", "alert certificate", "alert unknown ca")


class Reply(NamedTuple):
    """A complete response other than 200."""

    status: int
    body: bytes
    retry_after: str | None
    date: str | None


# The caller's tag, what the request came to, and the seconds that it took.
Ended = tuple[Any, Answer | Reply, float]


class _Slot:
    """A reusable curl handle, and the state of the request that it carries."""

    __slots__ = (
        "body",
        "curl",
        "date",
        "headers",
        "left",
        "recalled",
        "refusals",
        "retry_after",
        "since",
        "tag",
        "url",
    )

    def __init__(self, options: dict[int, Any]) -> None:
        self.url = b""
        self.headers: list[bytes] = []
        self.tag: Any = None
        self.since = 0.0
        self.left = False  # True once the request may have reached the server.
        self.recalled = False
        self.refusals = 0
        self.body = b""
        self.retry_after: bytes | None = None
        self.date: bytes | None = None
        self.curl = pycurl.Curl()
        for option, value in options.items():
            self.curl.setopt(option, value)
        self.curl.unsetopt(pycurl.CAPATH)  # With a folder set, libcurl parses the CA file again for each connection.
        self.curl.setopt(pycurl.PREREQFUNCTION, self._leaving)
        self.curl.setopt(pycurl.WRITEFUNCTION, self._received)
        self.curl.setopt(pycurl.DEBUGFUNCTION, self._traced)
        self.curl.setopt(pycurl.VERBOSE, True)

    def _leaving(self, _ip: str, _local_ip: str, _port: int, _local_port: int) -> int:
        if self.left or self.recalled:
            return pycurl.PREREQFUNC_ABORT
        self.left = True
        return pycurl.PREREQFUNC_OK

    def _received(self, chunk: bytes) -> None:
        self.body = (self.body + chunk)[:LONGEST_BODY]

    def _traced(self, kind: int, text: bytes) -> None:
        # This runs some 20 times a request, so it avoids looking up names. `text` can hold the token: never log it.
        if kind == 0:  # INFOTYPE_TEXT. Matched from the start, because other lines quote our own headers.
            if text[:14] == b"HTTP/2 stream " and b" refused by server" in text:
                self.left = False
                self.refusals += 1
        elif kind == 1:  # INFOTYPE_HEADER_IN. Reading them here saves a second callback for every header.
            name = text[:5].lower()
            if name == b"date:":
                self.date = text
            elif name == b"retry" and text[:12].lower() == b"retry-after:":
                self.retry_after = text


class Transport:
    """For one origin, one method, and one thread at a time. Nothing moves except during `collect`."""

    def __init__(
        self,
        origin: str,
        *,
        timeout: float,
        ca_file: Path | None,
        client_pem: bytes | None = None,
        method: str = "POST",
    ) -> None:
        self._timeout = timeout
        self._options = _handle_options(origin, timeout, ca_file, client_pem)
        if method != "POST":  # Fixed for the life of every handle, so that no push can inherit another method.
            self._options[pycurl.CUSTOMREQUEST] = method
        self._idle: list[_Slot] = []
        self._busy: dict[pycurl.Curl, _Slot] = {}
        self._ended: list[Ended] = []
        self._visit_all_at = 0.0
        self._selector = selectors.DefaultSelector()
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_PIPELINING, pycurl.PIPE_MULTIPLEX)
        self._multi.setopt(pycurl.M_MAX_CONCURRENT_STREAMS, STREAMS_PER_CONNECTION)
        # By default the cache shrinks with the number of open requests, and would drop connections between turns.
        self._multi.setopt(pycurl.M_MAXCONNECTS, IDLE_CONNECTIONS)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)

    def start(self, tag: Any, url: bytes, headers: list[bytes], body: bytes) -> None:
        """Pass the same `headers` list each time, unchanged: a handle that already has it is left alone."""
        slot = self._idle.pop() if self._idle else _Slot(self._options)
        curl = slot.curl
        if slot.url != url:
            curl.setopt(pycurl.URL, url)
            slot.url = url
        if slot.headers is not headers:
            curl.setopt(pycurl.HTTPHEADER, [*headers, b"accept:", b"expect:"])  # Empty values drop curl's own.
            slot.headers = headers
        curl.setopt(pycurl.POSTFIELDS, body)
        slot.tag = tag
        slot.since = time.monotonic()
        slot.left = slot.recalled = False
        slot.refusals = 0
        slot.body = b""
        slot.retry_after = slot.date = None
        self._multi.add_handle(curl)
        self._busy[curl] = slot

    def collect(self, wait: float) -> list[Ended]:
        """Send and receive until some requests have ended, or for `wait` seconds."""
        began = time.monotonic()
        deadline = began + wait
        self._run_timers()
        if self._busy and not self._ended:
            time.sleep(max(began + min(wait, GATHER) - time.monotonic(), 0))
        while self._busy:
            self._run_sockets(0 if self._ended else deadline - time.monotonic())
            self._run_timers()
            if self._ended or time.monotonic() >= deadline:
                break
        ended, self._ended = self._ended, []
        return ended

    def recall(self) -> None:
        """Nothing started so far will leave from now on, not even to replace a refused stream."""
        self._reap()
        for slot in list(self._busy.values()):
            slot.recalled = True
            if not slot.left:
                self._multi.remove_handle(slot.curl)
                self._end(slot, RECALLED, time.monotonic())

    def close(self) -> None:
        for curl in self._busy:
            self._multi.remove_handle(curl)
        self._multi.close()
        for slot in [*self._busy.values(), *self._idle]:
            slot.curl.close()
        self._busy.clear()
        self._idle.clear()
        self._selector.close()

    def _watch(self, what: int, descriptor: int, _multi: object, _data: object) -> None:
        with suppress(KeyError):
            self._selector.unregister(descriptor)
        if what in _SELECTOR_EVENTS:
            self._selector.register(descriptor, _SELECTOR_EVENTS[what])

    def _run_timers(self) -> None:
        if (now := time.monotonic()) >= self._visit_all_at:
            self._visit_all_at = now + VISIT_ALL_EVERY
            for descriptor in [key.fd for key in self._selector.get_map().values()]:
                self._multi.socket_action(descriptor, 0)
            self._reap()
        if self._multi.timeout() == 0:
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            self._reap()

    def _run_sockets(self, wait: float) -> None:
        if wait > 0 and (timer := self._multi.timeout()) >= 0:
            wait = min(wait, timer / 1000)
        for key, _events in self._selector.select(min(wait, VISIT_ALL_EVERY)):
            self._multi.socket_action(key.fd, 0)
        self._reap()

    def _reap(self) -> None:
        _, finished, failed = self._multi.info_read()
        now = time.monotonic()
        for curl in finished:
            slot = self._busy[curl]
            status = curl.getinfo(pycurl.RESPONSE_CODE)
            self._multi.remove_handle(curl)
            if status == 200:
                self._end(slot, ACCEPTED, now)
            else:
                self._end(slot, Reply(status, slot.body, _value(slot.retry_after), _value(slot.date)), now)
        for curl, error, text in failed:
            slot = self._busy[curl]
            # A 200 is an acceptance even if its body was cut off. Another status means little without its body.
            accepted = slot.left and curl.getinfo(pycurl.RESPONSE_CODE) == 200
            self._multi.remove_handle(curl)
            if self._refused_too_often_for_libcurl(slot, error, now):
                slot.refusals += 1
                self._multi.add_handle(curl)
            else:
                self._end(slot, ACCEPTED if accepted else _failure(slot, error, text), now)

    def _refused_too_often_for_libcurl(self, slot: _Slot, error: int, now: float) -> bool:
        """libcurl replaces a refused stream five times, which a server that is draining can use up."""
        return (
            0 < slot.refusals < MOST_REFUSALS
            and not (slot.left or slot.recalled)
            and error in (pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR)
            and now - slot.since < self._timeout / 3
        )

    def _end(self, slot: _Slot, outcome: Answer | Reply, now: float) -> None:
        del self._busy[slot.curl]
        self._ended.append((slot.tag, outcome, now - slot.since))
        slot.tag = None
        self._idle.append(slot)


def _value(header: bytes | None) -> str | None:
    return None if header is None else header.partition(b":")[2].strip().decode("latin-1")


def _failure(slot: _Slot, error: int, text: str) -> Answer:
    if slot.recalled and not slot.left:
        return RECALLED
    if error == pycurl.E_SSL_CACERT_BADFILE:
        return Answer(Verdict.SETUP, "BAD_CA_FILE", None, "PUSHAHEAD_CA_FILE is not a readable file of certificates")
    if error == pycurl.E_SSL_CERTPROBLEM or any(alert in text for alert in _CERTIFICATE_ALERTS):
        return Answer(
            Verdict.SETUP, "BadCertificate", None, "TLS refused the certificate in PUSHAHEAD_APNS_CERTIFICATE"
        )
    if not slot.left:
        return Answer(Verdict.UNSENT, "CONNECTION_FAILED", None, text[:200])
    if error == pycurl.E_OPERATION_TIMEDOUT:
        return Answer(Verdict.UNANSWERED, "TIMEOUT", None, "No answer came in time")
    return Answer(Verdict.UNANSWERED, "CONNECTION_LOST", None, "The connection broke before an answer came")


def _handle_options(origin: str, timeout: float, ca_file: Path | None, client_pem: bytes | None) -> dict[int, Any]:
    milliseconds = max(round(timeout * 1000), 1)
    options: dict[int, Any] = {
        pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_2TLS,
        pycurl.PIPEWAIT: True,  # Wait to share a connection that is being made, rather than make one each.
        pycurl.NOSIGNAL: True,
        pycurl.FOLLOWLOCATION: False,
        pycurl.PATH_AS_IS: True,  # An address of ".." stays an address.
        pycurl.TIMEOUT_MS: milliseconds,
        # Connecting may use only two thirds of the timeout, which leaves time for the answer.
        pycurl.CONNECTTIMEOUT_MS: max(milliseconds * 2 // 3, 1),
        pycurl.CAINFO: bytes(ca_file or Path(certifi.where())),
        pycurl.USERAGENT: "pushahead",
        pycurl.SOCKOPTFUNCTION: _drop_when_silent(milliseconds),
    }
    if is_loopback(origin):
        options[pycurl.PROXY] = ""
    if client_pem:
        options[pycurl.SSLCERT_BLOB] = options[pycurl.SSLKEY_BLOB] = client_pem
    return options


def _drop_when_silent(milliseconds: int) -> Callable[[int, int], int]:
    """A timeout ends only its stream, so a connection that swallows packets would be reused for many minutes."""

    def configure(descriptor: int, _purpose: int) -> int:
        with suppress(OSError, AttributeError), socket.socket(fileno=socket.dup(descriptor)) as copy:  # Linux only.
            copy.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
        return 0

    return configure
