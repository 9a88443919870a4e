"""Calls a hook as the WordPress plugin does, for the demo and the sample."""

import hmac
import json
import secrets
from datetime import datetime

import requests

from pushahead.client import Client, HookDelivery
from pushahead.values.errors import Json


class WordPress:
    def __init__(self, client: Client, hook_name: str, booking: Json) -> None:
        """Adds a hook, and keeps its URL and its secret."""
        self._secret = secrets.token_hex(32)
        self._url = str(client.put_hook(hook_name, cms="wordpress", secret=self._secret, booking=booking)["url"])

    def call(self, body: Json) -> HookDelivery:
        content = json.dumps(body).encode()
        signature = hmac.new(self._secret.encode(), content, "sha256").hexdigest()
        headers = {"Content-Type": "application/json", "X-Pushahead-Signature": f"sha256={signature}"}
        with requests.Session() as session:
            session.trust_env = False  # A proxy can't reach the local cloud.
            reply = session.post(self._url, content, headers=headers, timeout=30)
        reply.raise_for_status()
        delivery: HookDelivery = reply.json()
        return delivery


def published(id: int, version: int, at: datetime, title: str, summary: str = "") -> Json:
    """The body of a call about a post that went live at that time, or will."""
    entry = {"title": title, "summary": summary, "url": f"https://example.com/?p={id}"}
    return {"id": id, "version": version, "published": True, "publish_at": at.isoformat(), "entry": entry}


def unpublished(id: int, version: int) -> Json:
    return {"id": id, "version": version, "published": False}
