"""The JavaScript in docs/apps.md, run by Node.js with stand-ins for the browser and the Firebase SDK."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.firebase import app_check_token, id_token
from tests.support.product import tokens

GUIDE = Path(__file__).parents[3] / "docs" / "apps.md"
STORY = """
import { webcrypto } from "node:crypto";
import { pushahead } from "./guide.js";

const given = JSON.parse(process.argv[2]), stored = new Map(), steps = [];
globalThis.crypto ??= webcrypto;
globalThis.localStorage = { getItem: (key) => stored.get(key) ?? null, setItem: stored.set.bind(stored) };
const auth = { currentUser: null, authStateReady: async () => {}, onAuthStateChanged: (it) => (auth.changed = it) };
const messaging = { token: given.tokens[0] };
const launch = () => pushahead({ gateway: given.url, auth, messaging, appCheck: { token: given.app } });

async function after(call) {
  const { opted_out, categories } = await call;
  const devices = await fetch(`${given.url}/v1/devices`, { headers: { Authorization: "Bearer local" } });
  const { items } = await devices.json();
  steps.push([...items.flatMap((it) => [it.token, it.user_id]), opted_out, categories.marketing]);
}

let sync = launch();
await after(auth.changed());
auth.currentUser = { getIdToken: async () => given.ann };
await after(auth.changed());
await after(sync({ categories: { marketing: false } }));
await after(sync({ opted_out: true }));
messaging.token = given.tokens[1];
sync = launch();
await after(auth.changed());
await after(sync({ opted_out: false }));
auth.currentUser = null;
await after(auth.changed());
console.log(JSON.stringify(steps));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_javascript_launches_signs_in_saves_preferences_refreshes_and_signs_out(start_product, keys, tmp_path):
    product = start_product(config={"firebase_keys_url": keys.url})
    product.settings(categories={"marketing": {}}, require_app_check=True)
    (example,) = re.findall(r"```js\n(.*?)```", GUIDE.read_text(), re.S)
    exports = {"./app-check": "./app-check.js", "./messaging": "./messaging.js"}
    files = {
        "package.json": '{"type": "module"}',
        "guide.js": example,
        "story.js": STORY,
        "node_modules/firebase/package.json": json.dumps({"type": "module", "exports": exports}),
        "node_modules/firebase/app-check.js": "export const getToken = async ({ token }) => ({ token });",
        "node_modules/firebase/messaging.js": "export const getToken = async ({ token }) => token;",
    }
    (tmp_path / "node_modules" / "firebase").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    old, new = tokens(2)
    given = json.dumps({"url": product.url, "tokens": [old, new], "app": app_check_token(), "ann": id_token("ann")})
    environment = {"PATH": os.environ["PATH"], "TZ": "Asia/Tokyo", "LANG": "ja_JP.UTF-8"}
    done = subprocess.run(
        ["node", "story.js", given], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [
        [old, None, False, True],
        [old, "ann", False, True],
        [old, "ann", False, False],
        [old, "ann", True, False],
        [new, "ann", True, False],
        [new, "ann", False, False],
        [new, None, False, False],
    ]
    (device,) = product.items("/v1/devices")
    assert (device["platform"], device["time_zone"]) == ("web", "Asia/Tokyo")
