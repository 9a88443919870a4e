"""Reads a CMS's webhook from the request, for the gateway and for a hook's test."""

from flask import request
from pydantic import BaseModel

from pushahead.cms.vendors.entries import Call
from pushahead.web.bounded_request import bounded_request
from pushahead.web.routing import cloud

MAX_BODY_BYTES = 5_000_000


class Webhook(BaseModel, extra="allow"):
    """Whatever the CMS sends."""


def webhook_call() -> Call:
    headers = {name.lower(): value for name, value in request.headers.items()}
    path = request.full_path.removesuffix("?")
    return Call(path, headers, bounded_request().body_of_at_most(MAX_BODY_BYTES, "5 MB"), cloud().clock.now())
