"""The service worker in docs/guides/apps.md, run by Node.js with a stand-in for the browser."""

import json
import re
import shutil
import subprocess

import pytest

from tests.people.apps.test_guide import GUIDE

BROWSER = """
const pushes = process.argv.slice(1), listeners = {};
const self = { addEventListener: (name, listener) => (listeners[name] = listener) };
"""
TAPS = """
for (const push of pushes) {
  listeners.notificationclick({ notification: { data: { FCM_MSG: JSON.parse(push) } }, waitUntil: () => {} });
}
listeners.notificationclick({ notification: { data: null } });
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_service_worker_reports_a_tap(product):
    id, _ = product.book(track=True), product.book()
    product.advance()
    (example,) = re.findall(r"```javascript\n(.*?)```", GUIDE.read_text(), re.S)
    example = example.replace("https://YOUR_GATEWAY", product.url)
    pushes = [json.dumps(it["message"]) for it in product.fcm.inbox()]
    command = ["node", "-e", BROWSER + example + TAPS, *pushes]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert product.get(id)["counts"]["opened"] == 1
