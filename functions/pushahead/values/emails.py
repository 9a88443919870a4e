"""The email addresses of members."""

import re

LONGEST = 254
# Only ASCII: in lower case, a few other letters become ASCII ones, and would pass for someone else's address.
_EMAIL = re.compile(r"[\w.!#$%&'*+=?^`{|}~-]+@[a-z0-9-]+(\.[a-z0-9-]+)+", re.ASCII | re.IGNORECASE)


def tidy_email(typed: str) -> str | None:
    """The one spelling by which it is stored and compared, or None if it is no address."""
    email = typed.strip()
    return email.lower() if len(email) <= LONGEST and _EMAIL.fullmatch(email) else None


def tidy_emails(typed: str) -> list[str]:
    """From a list with commas, semicolons, spaces or line breaks. The error doesn't quote it."""
    emails = []
    for number, entry in enumerate(re.findall(r"[^\s,;]+", typed), 1):
        if not (email := tidy_email(entry)):
            raise ValueError(f"entry {number} is not an email address")
        emails.append(email)
    return list(dict.fromkeys(emails))
