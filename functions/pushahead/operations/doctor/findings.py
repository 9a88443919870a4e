"""What the doctor reports."""

from pushahead.values.stored import Value


class Finding(Value, frozen=True):
    check: str
    ok: bool
    detail: str
    remedy: str | None = None


class Diagnosis(Value, frozen=True):
    ok: bool
    findings: list[Finding]
