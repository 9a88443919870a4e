"""The ways to name recipients. Whoever is registered but left out of the version's addresses must get nothing."""

from dataclasses import replace
from uuid import UUID

from tests.soak.extensions import audience, check_case, draw, setup
from tests.support.audiences import lines
from tests.support.firebase import id_token

MOST_DEVICES, MOST_APPS = 100, 3  # Each costs a write, or a call, so larger sends go another way.
KINDS = {"tokens": 6, "apns_tokens": 3, "fids": 1}
ZONES = ("Pacific/Kiritimati", "Pacific/Auckland", "Asia/Kathmandu", None)  # Few, since the clock stops for each.
LOCALES = ("ja-JP", "en-GB", None)


@setup
def save_the_staff_and_let_apps_in(history):
    history.settings(require_app_check=False)
    staff = {"where": [{"attribute": "staff", "op": "=", "value": True}]}
    history.ok("PUT", "/v1/segments/staff", {"segment": staff})


@audience(5)
def listed(history, random, version):
    return replace(version, to={_kind(history, random, version.addresses): version.addresses})


@audience(2)
def uploaded(history, random, version):
    headers = {"Content-Type": "text/plain", "Idempotency-Key": version.label}
    kind = _kind(history, random, version.addresses)
    upload = history.ok("POST", f"/v1/audiences?kind={kind}", lines(version.addresses), headers)
    return replace(version, to={"audience": upload["id"]})


def _device(history, random, version, address, user):
    history.devices[address] = {
        _kind(history, random, [address]).removesuffix("s"): address,
        "user_id": f"{version.label}-{user}",
        "tags": [version.label],
        "time_zone": random.choice(ZONES),
        "locale": random.choice(LOCALES),
        "attributes": {"name": address[::-1]} if random.random() < 0.9 else {},
    }
    return history.devices[address]


def _register(history, random, version, *others):
    devices = [_device(history, random, version, it, n // 2) for n, it in enumerate(version.addresses)]
    history.ok("POST", "/v1/devices", {"devices": [*devices, *others]})
    return devices


def _users(devices):
    return {"users": sorted({it["user_id"] for it in devices})}


@audience(3)
def registered(history, random, version):
    if len(version.addresses) > MOST_DEVICES:
        return uploaded(history, random, version)
    devices = _register(history, random, version)
    return replace(version, to=random.choice([_users(devices), {"segment": {"tags": [version.label]}}]))


@audience(2)
def in_a_saved_segment(history, random, version):
    if len(version.addresses) > MOST_DEVICES:
        return listed(history, random, version)
    label = version.label
    _register(history, random, version, {"token": f"ok-{label}-staff", "tags": [label], "attributes": {"staff": True}})
    history.ok("PUT", f"/v1/segments/{label}", {"segment": {"tags": [label], "exclude": ["staff"]}})
    return replace(version, to={"segment": label})


@audience(1)
def merged(history, random, version):
    """Two phones move to addresses that are registered already. One keeps its tag, and the other meets a no."""
    if len(version.addresses) > MOST_DEVICES:
        return listed(history, random, version)
    label, targets = version.label, [f"ok-{version.label}-{it}" for it in ("merged", "refusing")]
    movers = [{"device_id": f"phone-{it}", "token": f"{it}-before", "tags": [label]} for it in targets]
    _register(history, random, version, *movers, {"token": targets[0]}, {"token": targets[1], "opted_out": True})
    history.ok("POST", "/v1/devices", {"devices": [{"device_id": f"phone-{it}", "token": it} for it in targets]})
    history.count("merges of devices", len(targets))
    history.devices[targets[0]] = {"token": targets[0]}
    return replace(version, addresses=(*version.addresses, targets[0]), to={"segment": {"tags": [label]}})


@audience(1)
def registered_by_their_apps(history, random, version):
    addresses = version.addresses[:MOST_APPS]
    devices = [_device(history, random, version, it, n // 2) for n, it in enumerate(addresses)]
    for device in devices:
        del device["tags"], device["attributes"]  # An app may set neither.
        body = {name: value for name, value in device.items() if name != "user_id"}
        headers = {"Authorization": f"Bearer {id_token(device['user_id'], key=None)}"}
        history.ok("PUT", f"/v1/app/devices/{UUID(int=random.getrandbits(128), version=4)}", body, headers)
    history.count("registrations by apps", len(devices))
    return replace(version, addresses=addresses, to=_users(devices))


@check_case
def each_address_goes_to_its_own_provider(history, case):
    version = case.promise.version
    for request in history.requests[case.name]:
        is_apples = request.address in history.apns_tokens
        assert (request.provider == "APNs") == is_apples, f"it went to the wrong provider: {request}"
    history.count("pushes to saved segments", isinstance(version.to.get("segment"), str))


def _kind(history, random, addresses):
    if (kind := draw(KINDS, random)) == "apns_tokens":
        history.apns_tokens.update(addresses)
    return kind
