"""Who the gateway lets in. Signatures are real."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product as every
from uuid import uuid4

import jwt
import pytest

from pushahead.cloud.config import Misconfigured
from pushahead.people.apps import public_keys
from pushahead.people.apps.tokens import Tokens
from pushahead.project.current import SETTINGS_CACHE_SECONDS
from pushahead.values.errors import Unauthenticated
from tests.support.firebase import app_check_token, id_token
from tests.support.function_process import FunctionProcess
from tests.support.problems import refused
from tests.support.product import Product, tokens

PAST = {"iat": 1_600_000_000, "exp": 1_600_003_600}


@pytest.fixture
def product(start_product, keys):
    return start_product(config={"firebase_keys_url": keys.url})


def put(product, id=None, app=None):
    headers = {"X-Firebase-AppCheck": app} if app else {}
    return product.call("PUT", f"/v1/app/devices/{uuid4()}", {"token": tokens(1)[0]}, headers, key=id)


def owners(product):
    return [device["user_id"] for device in product.items("/v1/devices")]


def test_either_token_or_both_will_do_and_the_keys_are_fetched_once(product, keys):
    for id, app, owner in (
        (id_token("ann"), None, "ann"),
        (None, app_check_token(), None),
        (id_token("bo"), app_check_token(), "bo"),
        (id_token("guest", provider="anonymous"), None, None),
    ):
        assert put(product, id, app).status_code == 200
        assert owners(product) == [owner]
    assert keys.fetches == 2


def test_a_bad_token_is_refused_even_beside_a_good_one(product, keys):
    def faulty(make, key):
        shared_secret = jwt.encode({"sub": "ann"}, "s" * 32, "HS256", {"kid": key})
        header, _, signature = make().split(".")
        return [
            *(make(**PAST), make(project="another"), make(iss="https://issuer.invalid/"), make(sub=None)),
            *(make(key="stranger"), make(key="stranger", key_id=key), make(key=None, project="another")),
            *(make(key=None, **PAST), shared_secret, f"{header}.W10.{signature}", "local", "a.b.c", "..", "é"),
        ]

    for token in [*faulty(lambda **it: id_token("ann", **it), "id"), id_token(" ann"), id_token(""), app_check_token()]:
        refused(put(product, token, app_check_token()), 401, "unauthenticated")
    for token in [*faulty(app_check_token, "app"), app_check_token(key=None, key_id="app"), id_token("ann")]:
        refused(put(product, id_token("ann"), token), 401, "unauthenticated")
    refused(put(product), 401, "unauthenticated")
    assert put(product, id_token("ann", **PAST)).json()["detail"] == "The ID token has expired."
    assert put(product, app=app_check_token(**PAST)).json()["detail"] == "The App Check token has expired."
    assert (owners(product), keys.fetches) == ([], 2)


def test_a_tenants_user_is_not_the_projects_and_one_who_has_signed_up_is_not_anonymous(product):
    for key in ("id", None):
        tenants = id_token("ann", key=key, firebase={"sign_in_provider": "password", "tenant": "shop-1"})
        assert "tenant" in refused(put(product, tenants), 401, "unauthenticated")["detail"]
    linked = {"sign_in_provider": "anonymous", "identities": {"phone": ["+15555550100"]}}
    assert put(product, id_token("ann", firebase=linked)).status_code == 200
    assert owners(product) == ["ann"]


def test_a_token_from_a_clock_that_is_a_little_ahead_is_taken(product):
    for ahead, status in ((5, 200), (120, 401)):
        issued = int(time.time()) + ahead
        assert put(product, id_token("ann", iat=issued)).status_code == status
        assert put(product, app=app_check_token(iat=issued)).status_code == status


def test_no_malformed_claim_crashes_the_check_or_names_a_user_who_cannot_be_stored(product, keys):
    checker = Tokens(product.local.cloud.config, unsigned=True)
    checks = (
        (checker.user_of, partial(id_token, "ann")),
        (checker.user_of, partial(id_token, "ann", key=None)),
        (checker.check_app, app_check_token),
    )
    odd = ("\ud800", "a\udfffb", "\x1f", "", None, True, 10**400, float("inf"), float("nan"), [[]], {"tenant": {}})
    for (check, make), claim, value in every(checks, ("sub", "aud", "iss", "iat", "exp", "nbf", "firebase"), odd):
        with suppress(Unauthenticated):
            assert check(make(**{claim: value})) in ("ann", None)
    for token in (id_token("\ud800"), id_token("\ud800", key=None), id_token("ann", key_id="\ud800")):
        refused(put(product, token), 401, "unauthenticated")
    for uid in ("a\x00b", "undefined", "__a__", "a/b", "\U0001f600" * 128):
        assert put(product, id_token(uid)).status_code == 200


@pytest.mark.stand_in
def test_a_stranger_costs_no_read_but_the_cached_settings_even_while_sending_is_paused(product):
    product.local.scheduler.enabled = False
    product.settings(paused=True, require_app_check=True)
    forged = id_token("ann", key="stranger", key_id="id"), app_check_token(key="stranger", key_id="app")
    before, began = product.local.usage.totals()["reads"], time.monotonic()
    for id, app in [(None, None), (forged[0], None), (None, forged[1]), (id_token("ann"), None)] * 5:
        refused(put(product, id, app), 401, "unauthenticated")
    assert product.local.usage.totals()["reads"] - before <= 1 + (time.monotonic() - began) / SETTINGS_CACHE_SECONDS


def test_app_check_can_be_required(product):
    product.settings(require_app_check=True)
    assert "App Check" in refused(put(product, id_token("ann")), 401, "unauthenticated")["detail"]
    assert put(product, id_token("ann"), app_check_token()).status_code == 200


def test_keys_that_cannot_be_fetched_are_a_503_until_they_can(product, keys, monkeypatch):
    monkeypatch.setattr(public_keys, "RETRY_SECONDS", 0)
    for keys.trouble in (("down", 500), ("<html>", 200), ({}, 200), ({"id": "junk", "keys": []}, 200)):
        for reply in (put(product, id_token("ann")), put(product, app=app_check_token())):
            refused(reply, 503, "unavailable")
            assert reply.headers["Retry-After"]
    assert len(product.events("apps.keys_unavailable")) == 8
    keys.trouble = None
    assert put(product, id_token("ann"), app_check_token()).status_code == 200


@pytest.mark.parametrize("trouble", ["hang", "trickle"])
def test_requests_share_one_wait_for_keys_that_never_come(product, keys, monkeypatch, trouble):
    monkeypatch.setattr(public_keys, "FETCH_SECONDS", 0.3)
    monkeypatch.setattr(public_keys, "RETRY_SECONDS", 60)
    keys.trouble, began = trouble, time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        for reply in pool.map(lambda it: put(product, *it), [(id_token("ann"),), (None, app_check_token())] * 4):
            refused(reply, 503, "unavailable")
    assert time.monotonic() - began < 15
    assert keys.fetches == 2


def test_held_keys_outlast_an_outage_and_a_new_key_is_learned(product, keys, monkeypatch):
    assert put(product, id_token("ann")).status_code == 200
    for name in ("FRESH_SECONDS", "RETRY_STALE_SECONDS"):
        monkeypatch.setattr(public_keys, name, 0)
    keys.trouble = ("down", 500)
    assert put(product, id_token("ann")).status_code == 200
    assert product.events("apps.keys_unavailable")  # By the request itself: afterwards there would be no CPU.
    keys.trouble, keys.id_keys = None, ["stranger"]
    assert put(product, id_token("ann")).status_code == 401
    assert put(product, id_token("ann", key="stranger")).status_code == 200


def test_a_firebase_admin_that_has_moved_its_transport_is_stopped_before_it_fetches_keys(product, monkeypatch):
    assert Tokens(product.local.cloud.config).user_of(id_token("ann")) == "ann"
    monkeypatch.setattr("firebase_admin._token_gen.TokenVerifier.__init__", lambda self, app: None)
    with pytest.raises(RuntimeError, match="can't be given keys"):
        Tokens(product.local.cloud.config).user_of(id_token("ann"))


def test_local_mode_takes_the_emulators_tokens_and_never_asks_google(start_product):
    product = start_product("plain")
    assert put(product, id_token("ann", key=None)).status_code == 200
    for reply in (put(product, id_token("ann")), put(product, app=app_check_token())):
        assert "local mode" in refused(reply, 401, "unauthenticated")["detail"]


def test_no_setting_names_keys_from_beyond_loopback(start_product):
    with pytest.raises(Misconfigured, match="FIREBASE_KEYS_URL"):
        start_product(config={"firebase_keys_url": "https://keys.invalid"})


@pytest.mark.slow
def test_the_function_checks_signatures_whatever_its_environment_and_serves_nothing_else(product, keys, tmp_path):
    environment = product.local.environment() | {"FIREBASE_AUTH_EMULATOR_HOST": keys.url.removeprefix("http://")}
    with FunctionProcess("app_gateway", environment, tmp_path / "log") as function:
        gateway = Product(product.local, [])
        gateway.url = function.ready().url
        for token in (id_token("bo", key=None), id_token("bo", key="stranger", key_id="id"), id_token("bo", **PAST)):
            refused(put(gateway, token), 401, "unauthenticated")
        assert put(gateway, id_token("ann"), app_check_token()).status_code == 200
        large = gateway.call("PUT", f"/v1/app/devices/{uuid4()}", b" " * 100_000, key=id_token("ann"))
        refused(large, 413, "too_large")
        for path in ("/", "/health", "/openapi.json", "/console", "/v1/devices", "/v1/settings", "/_local/clock"):
            refused(gateway.call("GET", path), 404, "not_found")
    assert owners(product) == ["ann"]
