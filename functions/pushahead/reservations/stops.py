"""Why a reservation is paused or cancelled. The sentence that the API shows is made from these, and never read."""

from typing import Literal, Self

from pushahead.project.callers import Caller
from pushahead.values.explanations import StoredText, sentences
from pushahead.values.stored import Stored

PauseCause = Literal["person", "breaker", "setup", "trial", "restore"]
PausedBy = Literal[PauseCause, "approval"]  # A wait for approval is no Pause, so lifting one leaves the other.


class Pause(Stored, frozen=True):
    kind: Literal["draft", PauseCause]
    by: Caller | None = None  # Of a draft, or a person's pause.
    detail: StoredText = ""  # What the product has to say about it.

    @property
    def paused_by(self) -> PauseCause:
        return "person" if self.kind == "draft" else self.kind

    @property
    def reason(self) -> str:
        if self.by is None:
            return self.detail
        who = f"Saved as a draft by {self.by.name}." if self.kind == "draft" else f"Paused by {self.by.described}."
        return sentences([who, self.detail])

    def noting(self, detail: str) -> Self:
        return self.but(detail=sentences([self.detail, detail]))

    def is_only_of(self, caller: Caller) -> bool:
        return self.by == caller and not self.detail

    @property
    def is_only_of_a_sync(self) -> bool:
        return self.by is not None and self.by.via == "sync" and not self.detail


class Cancellation(Stored, frozen=True):
    by: tuple[Caller, ...] = ()  # Everyone who has cancelled it.
    detail: str = ""  # Why the product did.

    @property
    def reason(self) -> str:
        return " ".join([self.detail, *(f"Cancelled by {caller.described}." for caller in self.by)]).lstrip()

    def joined_by(self, caller: Caller) -> Self:
        return self if caller in self.by else self.but(by=(*self.by, caller))

    def is_only_of(self, caller: Caller) -> bool:
        return self.by == (caller,) and not self.detail

    @property
    def is_only_of_syncs(self) -> bool:
        return {caller.via for caller in self.by} == {"sync"} and not self.detail
