"""A team in which one key books a push and another approves it."""

KEYS = "local:admin:local,author:editor:author,reviewer:editor:reviewer,third:write:third,cms:write:cms"
LIMIT = 2


def with_approval(product, **rule):
    product.without_chores().settings(approval={"over": LIMIT, **rule}, ramp_seconds=0)
    return product


def by(product, key, method, path, body=None):
    reply = product.call(method, path, body, key=key)
    assert reply.ok, reply.text
    return reply.json()


def booked(product, to, key="author", **fields):
    """Returns its path."""
    return "/v1/reservations/" + by(product, key, "POST", "/v1/reservations", product.body(to, **fields))["id"]


def approve(product, path, key="reviewer"):
    """Of the revision that it has now."""
    seen = product.call("GET", path).headers["ETag"]
    return product.call("POST", f"{path}/approve", headers={"If-Match": seen}, key=key)


def resume(product, path, key="author"):
    return product.call("POST", f"{path}/resume", key=key)


def standing(product, path):
    """What pauses it, and the state of its approval."""
    shown = product.ok("GET", path)
    return shown["paused_by"], shown["approval"] and shown["approval"]["state"]


WAITING, APPROVED, NEEDS_NONE = ("approval", "waiting"), (None, "approved"), (None, None)
