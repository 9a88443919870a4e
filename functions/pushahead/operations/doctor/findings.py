"""What the doctor reports."""

from pushahead.values.explanations import Text
from pushahead.values.stored import Value


class Finding(Value, frozen=True):
    check: str
    ok: bool
    detail: Text
    remedy: Text | None = None


class Diagnosis(Value, frozen=True):
    ok: bool
    findings: list[Finding]
