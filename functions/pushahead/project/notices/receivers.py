"""Slack and the operator's webhook. Their URLs are secrets, so no error here repeats one."""

import json
from contextlib import closing
from datetime import UTC, datetime

import certifi
import pycurl
from standardwebhooks import Webhook

from pushahead.cloud.config import Config, is_loopback
from pushahead.values.errors import Json

TIMEOUT_SECONDS = 10  # For each receiver, so that one that hangs can't keep a handler past its minute.
_FAILURES: dict[int | str, str] = {
    pycurl.E_COULDNT_RESOLVE_HOST: "unknown host",
    pycurl.E_COULDNT_CONNECT: "no connection",
    pycurl.E_OPERATION_TIMEDOUT: "timed out",
    pycurl.E_PEER_FAILED_VERIFICATION: "untrusted certificate",
    pycurl.E_GOT_NOTHING: "no answer",
}


class Undelivered(Exception):
    pass


def post_to_slack(message: Json, config: Config) -> None:
    if not config.slack_url:
        raise Undelivered("PUSHAHEAD_SLACK_URL is not set on send")
    _post(config.slack_url.get_secret_value(), json.dumps(message), {})


def post_to_webhook(id: str, payload: Json, config: Config) -> None:
    if not (config.webhook_url and config.webhook_secret):
        raise Undelivered("PUSHAHEAD_WEBHOOK_URL is not set on send")
    # Real time even on the local cloud: the receiver checks it against its own clock.
    body, signed_at = json.dumps(payload), datetime.now(UTC)
    headers = {
        "webhook-id": id,
        "webhook-timestamp": str(int(signed_at.timestamp())),
        "webhook-signature": Webhook(config.webhook_secret.get_secret_value()).sign(id, signed_at, body),
    }
    _post(config.webhook_url.get_secret_value(), body, headers)


def _post(url: str, body: str, headers: dict[str, str]) -> None:
    """Uses libcurl because its timeout covers the whole call, however slowly the receiver answers."""
    lines = ["Content-Type: application/json", "Expect:", *(f"{name}: {value}" for name, value in headers.items())]
    with closing(pycurl.Curl()) as curl:
        curl.setopt(pycurl.URL, url.encode())
        curl.setopt(pycurl.POSTFIELDS, body.encode())
        curl.setopt(pycurl.HTTPHEADER, lines)
        curl.setopt(pycurl.USERAGENT, "Pushahead")
        curl.setopt(pycurl.CAINFO, certifi.where())
        curl.setopt(pycurl.TIMEOUT, TIMEOUT_SECONDS)
        curl.setopt(pycurl.NOSIGNAL, 1)
        curl.setopt(pycurl.WRITEFUNCTION, len)
        if is_loopback(url):
            curl.setopt(pycurl.PROXY, "")
        failure = ""
        try:
            curl.perform()
        except pycurl.error as error:
            failure = _FAILURES.get(error.args[0], f"libcurl error {error.args[0]}")
        status = curl.getinfo(pycurl.RESPONSE_CODE)
    if not 200 <= status < 300:
        raise Undelivered(f"HTTP {status}" if status else failure)
