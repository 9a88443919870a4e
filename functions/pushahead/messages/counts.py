"""The places in a message whose value is a count, such as the badge. A text there stands for a number."""

from pushahead.messages.parts import ANDROID_NOTIFICATION, ANDROID_V2_NOTIFICATION, APS
from pushahead.values.comparing import as_number

BADGE = (*APS, "badge")
COUNTS = {BADGE, *((*block, "notificationCount") for block in (ANDROID_NOTIFICATION, ANDROID_V2_NOTIFICATION))}
MOST = 2**31 - 1  # FCM refuses more.
A_COUNT = f"a whole number from 0 to {MOST:,}"


def as_count(text: str) -> int | None:
    number = as_number(text.strip())
    return int(number) if number is not None and 0 <= number <= MOST and number == int(number) else None


def count_if_text(value: object) -> object:
    """Anything that doesn't spell a count stays as it is."""
    count = as_count(value) if isinstance(value, str) else None
    return value if count is None else count


def count_flaw(fixed: str) -> str | None:
    """Why a template can't make a count, given the text that it has outside its tags."""
    if fixed.strip() and as_count(fixed) is None:
        return f"must come out as {A_COUNT}, so it can't have other text around its tags"
    return None
