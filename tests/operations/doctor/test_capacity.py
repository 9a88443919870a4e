from pushahead.operations.doctor.capacity import warnings
from pushahead.operations.doctor.diagnosis import diagnose
from pushahead.project.settings import Settings


def test_more_workers_than_the_queue_runs_are_accepted_with_a_warning_and_found_by_the_doctor(start_product):
    product = start_product(config={"bulk_workers": 12})

    def findings():
        return [it for it in diagnose(product.local.cloud, patience=0).findings if it.check == "workers"]

    assert (product.settings(max_workers=12)["warnings"], findings()) == ([], [])

    changed = product.settings(max_workers=13)
    (warning,), (finding,) = changed["warnings"], findings()
    assert (changed["max_workers"], warning["code"]) == (13, "too_many_workers")
    assert "room for 12" in warning["message"] and "max_instances" in warning["message"]
    assert product.ok("GET", "/v1/settings")["warnings"] == [warning]
    assert not finding.ok and "max_instances" in finding.remedy


def test_a_deployment_that_does_not_state_its_room_gets_no_warning(product):
    config = product.local.cloud.config.model_copy(update={"bulk_workers": None})
    assert warnings(Settings(max_workers=16), config) == []


def test_more_than_sixteen_workers_get_a_warning_even_where_there_is_room(start_product):
    product = start_product(config={"bulk_workers": 64})
    assert product.settings(max_workers=16)["warnings"] == []
    [warning] = product.settings(max_workers=17)["warnings"]
    assert warning["code"] == "too_many_workers" and "max_in_flight" in warning["message"]
