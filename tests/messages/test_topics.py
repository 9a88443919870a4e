import pytest

from pushahead.messages.topics import clean_condition, clean_topic
from tests.support.problems import first_field_error


def test_a_topic_is_trimmed_and_loses_its_prefix():
    assert clean_topic(" /topics/news-1_.~%\n") == "news-1_.~%"


@pytest.mark.parametrize("topic", ["", "/topics/", "a b", "a/b", "春", "x" * 901])
def test_a_malformed_topic_is_refused(topic):
    assert first_field_error(clean_topic, topic).field == "to.topic"


@pytest.mark.parametrize(
    "condition",
    ["'a' in topics", "'a' in topics&&!(\"b\" in topics || ('c' in topics))", " || ".join(["'a' in topics"] * 5)],
)
def test_a_well_formed_condition_is_kept(condition):
    assert clean_condition(f" {condition}\n") == condition


@pytest.mark.parametrize(
    "condition",
    [
        "",
        "news",
        "()",
        "'a b' in topics",
        "'a' in topics &&",
        "'a' in topics and 'b' in topics",
        "'a' in topics 'b' in topics",
        "('a' in topics",
        "'a' in topics) && ('b' in topics",
        "'a' in topics!",
        " || ".join(f"'t{n}' in topics" for n in range(6)),
        pytest.param("(" * 4000, id="brackets"),
    ],
)
def test_a_malformed_condition_is_refused(condition):
    assert first_field_error(clean_condition, condition).field == "to.condition"
