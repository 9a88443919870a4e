"""The JavaScript in docs/guides/apps.md, run by Node.js with stand-ins for the browser and the Firebase SDK."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.firebase import app_check_token, id_token

GUIDE = Path(__file__).parents[3] / "docs" / "guides/apps.md"
MESSAGING = """
export const onRegistered = (messaging, it) => (messaging.registered = it);
export async function register(messaging) {
  if (Notification.permission !== "granted") throw new Error("permission-blocked");
  messaging.registered(messaging.fid);
}
"""
STORY = """
import { webcrypto } from "node:crypto";
import { pushahead } from "./guide.js";

const given = JSON.parse(process.argv[2]), stored = new Map(), steps = [];
globalThis.crypto ??= webcrypto;
globalThis.localStorage = { getItem: (key) => stored.get(key) ?? null, setItem: stored.set.bind(stored) };
globalThis.Notification = { permission: "denied" };
const auth = { app: { options: { appId: "shop" } }, currentUser: null, authStateReady: async () => {} };
const messaging = { fid: given.fids[0] }, appCheck = { token: given.app };
const launch = (auth) => pushahead({ gateway: given.url, auth, messaging, appCheck });
const become = (token) => ((auth.currentUser = token && { getIdToken: async () => token }), auth.changed());

async function after(call) {
  await call;
  const { opted_out, categories } = await app.sync();
  const devices = await fetch(`${given.url}/v1/devices`, { headers: { Authorization: "Bearer local" } });
  const { items } = await devices.json();
  steps.push([...items.flatMap((it) => [it.fid, it.user_id]), opted_out, categories.marketing]);
}

let app = launch(auth);
await after(become(given.guest));
await after(app.sync({ opted_out: true }));
Notification.permission = "granted";
await after(app.enable());
await after(become(given.ann));
await after(app.sync({ opted_out: false }));
messaging.fid = given.fids[1];
app = launch(auth);
await after(auth.changed());
Notification.permission = "denied";
app = launch(auth);
await after(app.sync({ categories: { marketing: false } }));

// The sign-out fails, and gets through by itself.
const [realFetch, realTimeout] = [fetch, setTimeout];
let tryAgain;
globalThis.fetch = async () => { throw new Error("offline"); };
globalThis.setTimeout = (retry) => void (tryAgain = retry);
await become(null);
[globalThis.fetch, globalThis.setTimeout] = [realFetch, realTimeout];
await after(tryAgain());

launch({ ...auth, app: { options: { appId: "another" } } });
console.log(JSON.stringify({ steps, ids: new Set(stored.values()).size }));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_javascript_signs_up_chooses_and_signs_out_whether_or_not_it_has_an_address(start_product, keys, tmp_path):
    product = start_product(config={"firebase_keys_url": keys.url})
    product.settings(categories={"marketing": {}}, require_app_check=True)
    (example,) = re.findall(r"```js\n(.*?)```", GUIDE.read_text(), re.S)
    exports = {f"./{name}": f"./{name}.js" for name in ("app-check", "auth", "messaging")}
    files = {
        "package.json": '{"type": "module"}',
        "guide.js": example,
        "story.js": STORY,
        "node_modules/firebase/package.json": json.dumps({"type": "module", "exports": exports}),
        "node_modules/firebase/app-check.js": "export const getToken = async ({ token }) => ({ token });",
        "node_modules/firebase/messaging.js": MESSAGING,
        "node_modules/firebase/auth.js": "export const onIdTokenChanged = (auth, it) => (auth.changed = it);",
    }
    (tmp_path / "node_modules" / "firebase").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    old, new = "c" * 22, "d" * 22
    signed = {"app": app_check_token(), "guest": id_token("ann", provider="anonymous"), "ann": id_token("ann")}
    given = json.dumps({"url": product.url, "fids": [old, new], **signed})
    environment = {"PATH": os.environ["PATH"], "TZ": "Asia/Tokyo", "LANG": "ja_JP.UTF-8"}
    done = subprocess.run(
        ["node", "story.js", given], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    steps = [
        [False, True],
        [True, True],
        [old, None, True, True],
        [old, "ann", True, True],
        [old, "ann", False, True],
        [new, "ann", False, True],
        [new, "ann", False, False],
        [new, None, False, False],
    ]
    assert json.loads(done.stdout) == {"steps": steps, "ids": 2}
    (device,) = product.items("/v1/devices")
    assert (device["platform"], device["time_zone"]) == ("web", "Asia/Tokyo")
