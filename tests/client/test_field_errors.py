import pickle

import pytest

from pushahead import PushaheadError
from pushahead.client import FieldError


def test_a_fault_in_a_file_has_its_code_and_place(client):
    with pytest.raises(PushaheadError) as refused:
        client.upload_audience(["ok-1", "not a token"])
    (fault,) = pickle.loads(pickle.dumps(refused.value)).errors
    assert (fault.code, fault.row, fault.column) == ("invalid", 3, 1)


def test_an_error_has_its_reason_and_parameters(client):
    with pytest.raises(PushaheadError) as raised:
        client.book(send_at="2020-01-01T09:00+09:00", to={"tokens": ["ok-1"]}, message={"data": {"a": "b"}})
    (error,) = pickle.loads(pickle.dumps(raised.value)).errors
    assert (error.code, error.reason, error.params["time"]) == ("invalid", "time_in_past", "2020-01-01T00:00:00Z")


def test_it_is_still_a_pair():
    field, message = fault = FieldError("to", "is required", "required")
    assert fault == (field, message) == FieldError("to", "is required")
