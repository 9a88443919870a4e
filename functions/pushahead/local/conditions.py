"""How FCM reads a condition. It shares no code with the check at booking, so that it can catch that check's faults."""

import re
from collections.abc import Callable, Iterator, Set
from operator import and_, or_

MOST_TOPICS = 5  # FCM's limit.
TOPIC = re.compile(r"[A-Za-z0-9_.~%-]{1,900}")

_WORD = re.compile(rf"""\s*(?:(?P<sign>&&|\|\||[!()])|(['"])(?P<topic>{TOPIC.pattern})\2\s*in\s+topics\b)""", re.ASCII)
_JOINS = {"&&": and_, "||": or_}


class BadCondition(ValueError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"Invalid condition expression provided: {problem}.")


def matching(condition: str, subscribers: Callable[[str], Set[str]], everyone: Set[str]) -> Set[str]:
    """Brackets come first, and the rest is read from left to right: && binds no tighter than ||."""
    values: list[Set[str]] = []
    waiting: list[str] = []  # Open brackets, and operators whose right side is still being read.
    wants_operand = True
    for sign, topic in _words(condition):
        if wants_operand != (sign in (None, "!", "(")):
            raise BadCondition("an operator or a topic is missing")
        wants_operand = sign not in (None, ")")
        if sign is None:
            values.append(subscribers(topic))
        elif sign != ")":
            waiting.append(sign)
            continue
        elif not waiting or waiting.pop() != "(":
            raise BadCondition("a bracket was never opened")
        while waiting and waiting[-1] != "(":
            operator, right = waiting.pop(), values.pop()
            values.append(everyone - right if operator == "!" else _JOINS[operator](values.pop(), right))
    if wants_operand or waiting:
        raise BadCondition("it ends too soon")
    return values[0]


def _words(condition: str) -> Iterator[tuple[str | None, str]]:
    """Each is a sign, or else None and a topic."""
    position = topics = 0
    while word := _WORD.match(condition, position):
        position, topics = word.end(), topics + (word["sign"] is None)
        if topics > MOST_TOPICS:
            raise BadCondition(f"it names more than {MOST_TOPICS} topics")
        yield word["sign"], word["topic"]
    if condition[position:].strip():
        raise BadCondition(f"it can't be read from character {position + 1}")
