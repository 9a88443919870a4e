"""The ways to name recipients."""

from tests.soak.extensions import audience
from tests.support.audiences import lines

MOST_DEVICES = 100  # Each costs a write, so larger sends go to uploads.


@audience(6)
def listed(history, random, label, addresses):
    return {"tokens": addresses}


@audience(2)
def uploaded(history, random, label, addresses):
    headers = {"Content-Type": "text/plain", "Idempotency-Key": label}
    return {"audience": history.ok("POST", "/v1/audiences", lines(addresses), headers)["id"]}


@audience(2)
def registered(history, random, label, addresses):
    if len(addresses) > MOST_DEVICES:
        return uploaded(history, random, label, addresses)
    devices = [{"token": it, "user_id": f"{label}-{n // 2}", "tags": [label]} for n, it in enumerate(addresses)]
    history.ok("POST", "/v1/devices", {"devices": devices})
    return random.choice([{"users": sorted({it["user_id"] for it in devices})}, {"segment": {"tags": [label]}}])
