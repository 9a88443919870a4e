"""Ann, who is to be erased, and Bob, who is not."""

from pushahead.cloud.writes import overwriting
from pushahead.people.erasure.records import Erasure
from pushahead.people.erasure.requests import remove_user
from pushahead.people.registry.finding import find_device
from tests.support.audiences import CSV, register
from tests.support.storage import holding

ANN, PHONE, NAME, SECRET = "ann@example.com", "ok-anns-phone-1", "Annabel", "Your test results"
BOBS = "ok-bobs-phone-1"
PRIVATE = {"message": {"notification": {"title": SECRET}}, "name": SECRET}
GREETING = {"message": {"notification": {"title": "Hi {{ name | default: 'you' }}"}}, "template": True}


def register_ann(product):
    register(product, {"token": PHONE, "user_id": ANN, "device_id": "anns-phone", "attributes": {"name": NAME}})


def register_people(product):
    product.settings(ramp_seconds=0, max_per_second=100_000)
    register_ann(product)
    register(product, {"token": BOBS, "user_id": "bob"})
    return product


def upload_with_names(product, *rows):
    rows = ["token,user_id,name", f"{PHONE},{ANN},{NAME}", f"{BOBS},bob,Bob", *rows]
    return {"audience": product.ok("POST", "/v1/audiences?keep=user_id,name", "\n".join(rows).encode(), CSV)["id"]}


def erase(product):
    return product.ok("DELETE", f"/v1/users/{ANN}")


def erase_and_die(product):
    """What a request leaves when it dies just after the registry has been dealt with."""
    cloud = product.local.cloud
    erasure = Erasure.of_user(ANN, [find_device(cloud, address=PHONE)], id=cloud.new_id(), now=product.now())
    cloud.store.commit(overwriting(erasure))
    remove_user(ANN, cloud)


def traces(product):
    return holding(product, ANN, PHONE, NAME, SECRET)
