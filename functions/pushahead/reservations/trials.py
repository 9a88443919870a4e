"""Where a trial stands, and what came of it.

trying    its share is being sent to. It moves on when each of them has been tried once
waiting   until `due_at`
asking    paused until someone resumes it
released  the rest are being sent to, or there were none
expired   the rest were never released, and are skipped
"""

from datetime import datetime
from typing import Literal

from pydantic import Field

from pushahead.values.stored import Stored

Phase = Literal["trying", "waiting", "asking", "released", "expired"]


class VariantCounts(Stored, frozen=True):
    accepted: int = 0
    opened: int = 0


class Winner(Stored, frozen=True):
    variant: str
    chosen_by: Literal["opens", "person"]
    sure: bool = Field(description="False if its lead could be chance, or if it had no lead.")
    p_value: float = Field(description="At most how often equally good variants would give one such a lead.")
    explanation: str
    counts: dict[str, VariantCounts] = Field(description="The trial's, when the choice was made.")


class TrialState(Stored, frozen=True):
    phase: Phase = "trying"
    size: int = Field(default=0, description="The recipients who go first.")
    rest: int = Field(default=0, description="The recipients who wait for them.")
    due_at: datetime | None = Field(default=None, description="When the wait ends.")
    release_by: datetime | None = Field(default=None, description="If it is still paused then, the rest expire.")
    released_at: datetime | None = None
