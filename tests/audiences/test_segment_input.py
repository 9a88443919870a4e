import pytest
from pydantic import ValidationError

from pushahead.audiences.segments import Segment
from pushahead.values.errors import Invalid
from pushahead.values.inputs import checked


@pytest.mark.parametrize(
    "fields", [{}, {"tags": [], "locales": []}, {"tags": [" "], "platforms": ["ios"]}, {"tag": "a"}]
)
def test_a_segment_never_widens_by_accident(fields):
    with pytest.raises(ValidationError):
        Segment.model_validate(fields)


def test_a_segment_survives_storage():
    segment = Segment(tags=["vip"], platforms=["iOS"], locales=["zh_Hant_TW"])
    assert Segment.model_validate(segment.model_dump(mode="json")) == segment


def where(op="=", value=1, **more):
    return {"attribute": "a", "op": op, "value": value, **more}


def nested(depth):
    condition = where()
    for _ in range(depth):
        condition = {"any": [condition]}
    return condition


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"where": [where()] * 51}, "where"),
        ({"where": [where(), {"any": [where()] * 50}]}, "where"),
        ({"where": [nested(6)]}, "where"),
        ({"where": [nested(5_000)]}, "where"),
        ({"where": [where(value="あ" * 40_000)]}, "where"),
        ({"where": where()}, "where"),
        ({"where": ["a = 1"]}, "where.0"),
        ({"where": [{}]}, "where.0"),
        ({"where": [{"attribute": "a", "value": 1}]}, "where.0"),
        ({"where": [where(any=[where()])]}, "where.0"),
        ({"where": [{"any": []}]}, "where.0.any"),
        ({"where": [where(attribute=" ")]}, "where.0.attribute"),
        ({"where": [where(), {"any": [where("~")]}]}, "where.1.any.0.op"),
        ({"where": [{"attribute": "a", "op": "!="}]}, "where.0.value"),
        *(
            ({"where": [where(op, value)]}, "where.0.value")
            for op, values in {
                "=": [None, [1], {}, float("nan"), float("inf"), 10**400],
                "<": [True],
                "in": ["gold", [], [[1]], [None], list(range(1_001))],
                "contains": [["a"]],
                "exists": ["false", 0],
            }.items()
            for value in values
        ),
        ({"any_tags": [], "platforms": ["ios"]}, "any_tags"),
        ({"any_tags": [str(n) for n in range(101)]}, "any_tags"),
        *(({"seen_within_days": days}, "seen_within_days") for days in (0, True, 1.5, 10**9)),
        ({"not_seen_for_days": -1}, "not_seen_for_days"),
    ],
)
def test_a_bad_condition_is_refused_by_name(fields, field):
    with pytest.raises(Invalid) as refused:
        checked(Segment, fields)
    assert [error.field for error in refused.value.errors] == [field]


def test_conditions_up_to_the_limits_are_stored_as_they_were_given():
    fields = {"where": [nested(5), where("exists", False), where("in", [0] * 1_000), *[where(value=0)] * 47]}
    assert Segment.model_validate(fields).model_dump(mode="json", exclude_defaults=True) == fields
