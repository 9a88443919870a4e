"""The gateway beside the other functions."""

import subprocess
import sys

import pytest

from pushahead.local.cloud import Served
from pushahead.operations.doctor import app_gateway
from pushahead.operations.wiring import connect
from pushahead.web.api.app import api_app
from pushahead.web.gateway import gateway_app
from tests.support.function_process import FUNCTIONS
from tests.support.product import DAY


@pytest.mark.slow
def test_the_other_functions_start_without_firebase_admin(product):
    code = "import sys, main; main.create_reservation, main.sweep, main.send; print('firebase_admin' in sys.modules)"
    environment = product.local.environment()
    done = subprocess.run([sys.executable, "-c", code], cwd=FUNCTIONS, env=environment, capture_output=True, timeout=90)
    assert done.stdout.strip() == b"False", done.stderr


def test_the_api_function_describes_the_routes_and_does_not_serve_them(product):
    api = api_app(product.local.cloud)
    assert [rule for rule in api.url_map.iter_rules() if rule.rule.startswith("/v1/app/")] == []
    operations = api.test_client().get("/openapi.json").json["paths"]["/v1/app/devices/{device_id}"]
    assert operations.keys() == {"put", "get", "delete"}
    assert {"appCheck": [], "idToken": []} in operations["put"]["security"]


def test_the_doctor_says_why_apps_cannot_use_the_gateway(product, keys, start_product, monkeypatch):
    def finding(url):
        config = product.local.cloud.config.model_copy(update={"app_gateway_url": url})
        (found,) = app_gateway.findings(connect(config))
        return found

    assert app_gateway.findings(product.local.cloud) == []
    gateway = Served(gateway_app(product.local.cloud))
    try:
        assert (finding(gateway.url).ok, "require_app_check" in finding(gateway.url).remedy) == (True, True)
        product.settings(require_app_check=True)
        assert (finding(gateway.url).ok, finding(gateway.url).remedy) == (True, None)
    finally:
        gateway.stop()
    monkeypatch.setattr(app_gateway, "PATIENCE_SECONDS", 0.5)
    for keys.trouble, advice in (("hang", "logs"), (("down", 500), "datastore.user"), (("no", 403), "public access")):
        found = finding(keys.url)
        assert not found.ok and advice in found.remedy

    closed = start_product("closed", config={"app_gateway_url": keys.url}, background=True)
    closed.advance(DAY)
    assert [it["check"] for it in closed.ok("POST", "/v1/doctor")["findings"] if not it["ok"]] == ["app gateway"]
