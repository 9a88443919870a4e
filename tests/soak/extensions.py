"""How a file in tests/soak/features/ joins in. Checks report a violation by `assert`."""

from collections import defaultdict

EXTENSIONS = defaultdict(dict)  # By kind, each function and its weight.


def _extension(kind, weight=1):
    def add(function):
        EXTENSIONS[kind][function] = weight
        return function

    return add


def setup(function):
    """`function(history)` runs before any fault."""
    return _extension("setup")(function)


def action(weight):
    """`function(history, random, case)` is something that a user does. Nothing else acts on `case` meanwhile."""
    return _extension("action", weight)


def each_round(function):
    """`function(history)` returns jobs that run in every round, beside the actions."""
    return _extension("each_round")(function)


def unfinished(function):
    """`function(history)` returns the feature's own pushes that are due and unfinished. They count as no case."""
    return _extension("unfinished")(function)


def upcoming(function):
    """`function(history)` returns times at which the feature's own pushes fall due. The clock stops at each."""
    return _extension("upcoming")(function)


def audience(weight):
    """`function(history, random, version)` stores the addresses if need be, and returns the version with its `to`."""
    return _extension("audience", weight)


def option(function):
    """`function(history, random, version)` returns the version that is about to be booked, changed or not."""
    return _extension("option")(function)


def may_skip(reason):
    """`function(history, case, address)` says whether a send that runs to its end may skip someone for this reason."""
    return _extension(("may_skip", reason))


def check_case(function):
    """`function(history, case)` runs for each reservation, once all have finished."""
    return _extension("check_case")(function)


def check_history(function):
    """`function(history)` runs once all have finished, and two quiet days have passed."""
    return _extension("check_history")(function)


def choose(kind, random):
    return draw(EXTENSIONS[kind], random)


def draw(weights, random):
    return random.choices(list(weights), list(weights.values()))[0]
