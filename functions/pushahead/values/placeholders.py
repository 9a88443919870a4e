"""What programs print in place of a value that they don't have. Read as an id, it joins strangers into one."""

import re

# The words for null, from the surest to the least sure. Each set takes in the one before it.
# How databases export an empty cell.
DATABASE_NULLS = frozenset({"NULL", "null", "\\N"})
# Nobody means these as a value.
SURE_NULLS = DATABASE_NULLS | {"(null)", "<null>", "<nil>", "undefined", "NaN", "nan", "<NA>", "[object Object]"}
# These may be real as an attribute, but not as an id.
_NULLS = SURE_NULLS | {"NA", "N/A", "None", "nil", "NSNull"}

# These are also names and initials, so only the spellings above count. The other words count in any case.
_ALSO_NAMES = frozenset({"na", "nan", "none", "nil"})
_ANY_CASE = {word.lower() for word in _NULLS if word != "\\N"} - _ALSO_NAMES
# JavaScript's and Dart's objects, and the id that a phone gives when it may not be tracked.
_PRINTED = re.compile(r"\[object \w+\]|Instance of '[\w<>?]+'|0{8}(-0{4}){3}-0{12}")
_PRINTED_ADDRESS = re.compile(
    r"""
    (Optional\()?(\{\s*length\s*=.*\}|\d+\ bytes)\)?  # Apple's Data, with the bytes cut short or missing.
    | [\w.$\[]*[.\[][\w$]+@[0-9a-f]{1,8}              # A Java object, such as the Task that holds the token.
    | BLACKLISTED | SERVICE_NOT_AVAILABLE             # What Android's SDKs have handed out as tokens.
    """,
    re.VERBOSE | re.DOTALL,
)
_LONGEST = 120  # Most addresses are longer, and so cost one comparison.


def is_placeholder(text: str) -> bool:
    """For an id, a locale or a zone. Not for tags or attributes, where NA may well be North America."""
    text = text.strip()
    return len(text) <= _LONGEST and (text in _NULLS or text.lower() in _ANY_CASE or bool(_PRINTED.fullmatch(text)))


def means_nothing(text: str) -> bool:
    """For a cell that can't be a name, such as one of consent."""
    return is_placeholder(text) or text.lower() in _ALSO_NAMES


def is_placeholder_address(text: str) -> bool:
    return len(text) <= _LONGEST and (is_placeholder(text) or bool(_PRINTED_ADDRESS.fullmatch(text.strip())))
