"""Nobody who said no after the backup is sent to."""

from random import Random

import pytest

from pushahead.cloud.queries import select
from pushahead.people.devices import Device
from pushahead.people.users import User
from tests.support.backups import back_up
from tests.support.firebase import Installation
from tests.support.product import DAY, HOUR, MINUTE, tokens

pytestmark = pytest.mark.stand_in


def register(product, token, **fields):
    product.ok("POST", "/v1/devices", {"devices": [{"token": token, **fields}]})


def reached(product, to, **fields):
    before = product.seen()
    product.book(to, **fields)
    product.advance(MINUTE)
    return set(product.seen() - before)


def start_again(product):
    product.local.scheduler.run_repair()
    product.advance(1)
    assert not product.events("chore.item_failed")
    product.settings(paused=False)


@pytest.mark.slow
def test_every_kind_of_no_is_carried_over(product_without_ramp, switch_to):
    product = product_without_ramp
    product.settings(categories={"news": {}, "offers": {"default": False}})
    names = "stays phone user category withdraws leaves hands moves erased erased_user lifts new moved_to new_of_user"
    at = dict(zip(names.split(), tokens(14), strict=True))
    for name in names.split()[:11]:
        register(product, at[name], device_id=name, user_id=name, categories={"offers": True})
    register(product, at["lifts"], opted_out=True)
    backup = back_up(product)

    register(product, at["phone"], opted_out=True)
    product.ok("PATCH", "/v1/users/user", {"opted_out": True})
    product.ok("PATCH", "/v1/users/category", {"categories": {"news": False}})
    register(product, at["withdraws"], categories={"offers": None})
    register(product, at["leaves"], user_id=None)
    register(product, at["hands"], user_id="heir")
    register(product, at["moved_to"], device_id="moves", opted_out=True)
    product.ok("DELETE", "/v1/devices?device_id=erased")
    product.ok("PATCH", "/v1/users/erased_user", {"opted_out": True})
    product.ok("DELETE", "/v1/users/erased_user")
    register(product, at["lifts"], opted_out=False)
    register(product, at["new"], opted_out=True)
    register(product, at["new_of_user"], user_id="user")
    product = switch_to(product, backup)
    start_again(product)

    def who(to, **fields):
        found = reached(product, to, **fields)
        return {name for name, token in at.items() if token in found}

    willing = {"stays", "category", "withdraws", "leaves", "hands"}
    assert who(list(at.values())) == who({"all": True}) == willing
    assert who({"all": True}, category="news") == willing - {"category"}
    assert who({"all": True}, category="offers") == willing - {"withdraws"}
    assert (who({"users": ["leaves", "hands"]}), who({"users": ["heir"]})) == (set(), {"hands"})
    register(product, later := tokens(1, start=99)[0], user_id="erased_user")
    assert not reached(product, [later])
    assert product.items("/v1/devices?device_id=erased") == []


@pytest.mark.slow
def test_a_no_that_reaches_the_old_database_during_the_switch_is_found_by_the_second_check(
    product_without_ramp, switch_to, redeploy
):
    product, (late, back) = product_without_ramp, tokens(2)
    register(product, late)
    register(product, back)
    product.ok("DELETE", f"/v1/devices?address={back}")
    product = switch_to(product, back_up(product))
    product.local.scheduler.run_repair()
    product.advance(1)
    register(product, back)
    register(product := redeploy(product), late, opted_out=True)
    product = redeploy(product, database="restored", previous_database="(default)")
    product.ok("POST", "/v1/restore-check")
    start_again(product)
    assert reached(product, [late, back]) == {back}


@pytest.mark.slow
def test_records_that_the_old_database_has_merely_lost_are_kept(product_without_ramp, switch_to):
    product, (token,) = product_without_ramp, tokens(1)
    register(product, token, user_id="kept")
    product.ok("PATCH", "/v1/users/kept", {"attributes": {"plan": "gold"}})
    backup = back_up(product)
    for kind in (Device, User):
        select(kind, product.local.cloud.store).delete_all()
    product = switch_to(product, backup)
    start_again(product)
    assert reached(product, {"users": ["kept"]}) == {token}
    assert product.ok("GET", "/v1/users/kept")["attributes"] == {"plan": "gold"}


@pytest.mark.slow
@pytest.mark.parametrize("wait", [HOUR, 3 * DAY], ids=["on record", "long done"])
def test_someone_who_was_erased_is_erased_again_from_everything(product_without_ramp, switch_to, wait):
    product, (token,) = product_without_ramp, tokens(1)
    register(product, token, user_id="secret-id", attributes={"city": "secret-city"})
    product.ok("PATCH", "/v1/users/secret-id", {"attributes": {"name": "secret-name"}})
    product.book({"users": ["secret-id"]}, message={"notification": {"title": "secret-text"}})
    product.advance(MINUTE)
    backup = back_up(product)
    product.ok("DELETE", "/v1/users/secret-id")
    product.advance(wait)
    product = switch_to(product, backup)
    start_again(product)
    product.advance(2 * DAY)
    assert [path for path, body in back_up(product).items() if b"secret-" in body or token.encode() in body] == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 28, 38])
def test_no_push_reaches_a_phone_that_the_old_database_would_have_spared(product_without_ramp, switch_to, seed):
    product, random, fresh = product_without_ramp, Random(seed), iter(tokens(200))
    product.settings(categories={"news": {}, "offers": {"default": False}})
    users, phone_of, token_of = ["ann", "bo", "cy", "di"], {}, {}

    def act():
        phone, user = f"phone-{random.randrange(8)}", random.choice(users)
        if phone not in token_of or random.random() < 0.2:
            token_of[phone] = next(fresh)
            phone_of[token_of[phone]] = phone
        choice = random.choice(
            [
                {"opted_out": random.random() < 0.5},
                {"categories": {random.choice(["news", "offers"]): random.choice([True, False, None])}},
            ]
        )
        random.choice(
            [
                lambda: register(product, token_of[phone], device_id=phone, **choice),
                lambda: register(product, token_of[phone], device_id=phone, user_id=user),
                lambda: register(product, token_of[phone], device_id=phone, user_id=random.choice([user, None])),
                lambda: product.ok("PATCH", f"/v1/users/{user}", choice),
                lambda: product.ok("DELETE", random.choice([f"/v1/users/{user}", f"/v1/devices?device_id={phone}"])),
            ]
        )()

    def phones_reached():
        audiences = [list(phone_of), {"all": True}, *({"users": [it]} for it in users)]
        pushes = [(to, {"category": name} if name else {}) for to in audiences for name in (None, "news", "offers")]
        ids = [product.book(to, **fields) for to, fields in pushes]
        product.advance(MINUTE)
        return [{phone_of[it["address"]] for it in product.results(id, "outcome=accepted")} for id in ids]

    for _ in range(25):
        act()
    backup = back_up(product)
    for _ in range(20):
        act()
    allowed = phones_reached()
    product = switch_to(product, backup)
    start_again(product)
    assert [now - before for now, before in zip(phones_reached(), allowed, strict=True)] == [set()] * len(allowed)


@pytest.mark.slow
@pytest.mark.parametrize("checked_first", [False, True])
def test_the_latest_word_on_who_is_signed_in_stands(product_without_ramp, switch_to, checked_first):
    product, fresh = product_without_ramp, iter(tokens(20))
    cases = {  # What the old database heard after the backup, what the copy heard, and whose phone it then is.
        "out-here": (None, {"user_id": None}, None),
        "other-here": (None, {"user_id": "bob"}, "bob"),
        "out-by-id": (None, {"token": None, "user_id": None}, None),
        "out-there": ({"user_id": None}, {"locale": "en"}, None),
        "out-there-new-token": ({"user_id": None}, {"token": next(fresh)}, None),
        "other-there": ({"user_id": "bob"}, {"locale": "en"}, "bob"),
        "back-again": ({"user_id": "bob"}, {"user_id": "alice"}, "alice"),
        "erased-there": ("erase", {"locale": "en"}, None),
        "erased-and-back": ("erase", {"user_id": "alice"}, "alice"),
    }
    token_of = dict(zip(cases, fresh, strict=False))

    def tell(phone, fields):
        entry = {"token": token_of[phone], "device_id": phone} | fields
        token_of[phone] = entry["token"] or entry.pop("token") or token_of[phone]
        product.ok("POST", "/v1/devices", {"devices": [entry]})

    for phone in cases:
        tell(phone, {"user_id": "alice"})
    backup = back_up(product)
    for phone, (there, _, _) in cases.items():
        if there == "erase":
            product.ok("DELETE", f"/v1/devices?device_id={phone}")
        elif there:
            tell(phone, there)
    product = switch_to(product, backup)
    if checked_first:
        product.local.scheduler.run_repair()
        product.advance(1)
    for phone, (_, here, _) in cases.items():
        tell(phone, here)
    product.advance(1)
    product.ok("POST", "/v1/restore-check")
    start_again(product)
    found = {it["device_id"]: (it["token"], it["user_id"]) for it in product.items("/v1/devices")}
    assert found == {phone: (token_of[phone], user) for phone, (_, _, user) in cases.items()}


@pytest.mark.slow
def test_an_app_that_names_the_backups_user_again_keeps_them(product_without_ramp, switch_to):
    product, (token,) = product_without_ramp, tokens(1)
    phone = Installation(product, token, "ann")
    phone.put()
    backup = back_up(product)
    register(product, token, user_id="bob")
    phone.product = product = switch_to(product, backup)
    phone.put()
    start_again(product)
    assert [it["user_id"] for it in product.items("/v1/devices")] == ["ann"]
