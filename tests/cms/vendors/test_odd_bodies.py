from datetime import UTC, datetime

import pytest

from pushahead.cms.vendors import VENDORS
from pushahead.cms.vendors.entries import Ignored
from pushahead.values.errors import Invalid

NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)
ODD = [None, True, 0, 1.5, 10**400, "", "é", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59-23:00", [], [{}], {"a": []}]


def with_one_change(value):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != name}
            yield from (value | {name: changed} for changed in (*ODD, *with_one_change(inner)))


@pytest.mark.parametrize(
    ("vendor", "headers"),
    [
        *((name, {}) for name in VENDORS),
        ("contentful", {"x-contentful-topic": "ContentManagement.Entry.publish"}),
        ("sanity", {"sanity-operation": "delete"}),
    ],
)
def test_any_body_is_read_or_ignored_or_refused_with_a_reason(vendor, headers):
    for body in with_one_change(VENDORS[vendor].sample(NOW)):
        try:
            entry = VENDORS[vendor].read(headers, body)
        except (Ignored, Invalid) as error:
            assert str(error)
        else:
            assert entry.id
            assert isinstance(entry.fields, dict)
