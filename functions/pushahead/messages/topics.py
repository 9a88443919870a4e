"""Topic names, and conditions over them."""

import re

from pushahead.values.errors import Invalid
from pushahead.values.json_values import excerpt

OPTED_OUT_TOPIC = "pushahead-opted-out"
MAX_CONDITION_TOPICS = 5  # FCM's limit.
# Characters: enough for five of the longest topic names, with their operators.
MAX_CONDITION_LENGTH = 5000

_TOPIC = re.compile(r"[A-Za-z0-9_.~%-]{1,900}")
_TOPIC_RULE = "1 to 900 ASCII letters, digits or any of -_.~%"
_TOKEN = re.compile(r"""\s*(?:(?P<sign>&&|\|\||[!()])|(['"])(?P<topic>[^'"]*)\2\s*in\s+topics\b)""", re.ASCII)


def clean_topic(raw: str) -> str:
    topic = raw.strip().removeprefix("/topics/")
    if not _TOPIC.fullmatch(topic):
        raise Invalid("to.topic", f"must be {_TOPIC_RULE}")
    return topic


def clean_condition(raw: str) -> str:
    condition = raw.strip()
    if len(condition) > MAX_CONDITION_LENGTH:
        raise Invalid("to.condition", f"is over {MAX_CONDITION_LENGTH:,} characters; shorten it")
    topics = _topics_in(condition)
    for topic in topics:
        if not _TOPIC.fullmatch(topic):
            raise Invalid("to.condition", f"names the topic '{excerpt(topic)}', but a topic must be {_TOPIC_RULE}")
    if len(topics) > MAX_CONDITION_TOPICS:
        raise Invalid("to.condition", f"names {len(topics)} topics; FCM allows {MAX_CONDITION_TOPICS} at most")
    return condition


def without_opted_out(kind: str, target: str) -> str | None:
    """A topic or a condition, as a condition that leaves out those who have opted out. None if it has no room."""
    if kind == "condition" and len(_topics_in(target)) >= MAX_CONDITION_TOPICS:
        return None
    wanted = f"({target})" if kind == "condition" else f"'{target}' in topics"
    return f"{wanted} && !('{OPTED_OUT_TOPIC}' in topics)"


def _topics_in(condition: str) -> list[str]:
    """Checks the syntax on the way: operands and operators must alternate, and brackets balance."""
    topics: list[str] = []
    position = depth = 0
    wants_operand = True
    while token := _TOKEN.match(condition, position):
        sign = token["sign"]
        if wants_operand != (sign in (None, "!", "(")) or (sign == ")" and not depth):
            break
        if sign is None:
            topics.append(token["topic"])
        depth += (sign == "(") - (sign == ")")
        wants_operand = sign not in (None, ")")
        position = token.end()
    rest = condition[position:].strip()
    if rest or wants_operand or depth:
        operators = "&&, || or )" if depth else "&& or ||"
        expected = "'name' in topics" if wants_operand else operators
        where = f'at "{excerpt(rest)}"' if rest else "at its end"
        raise Invalid(
            "to.condition", f"needs {expected} {where}; write it like 'news' in topics && !('sport' in topics)"
        )
    return topics
