"""The name of an attribute or a category, as a caller writes it."""

import unicodedata
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

MAX_NAME_LENGTH = 100

# macOS writes が as two code points, which would not match the name as typed.
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH),
    # A batch repeats its names for every entry, and one copy of each is enough.
    AfterValidator(lru_cache(maxsize=1024)(lambda name: unicodedata.normalize("NFC", name))),
]
