"""The hooks for starting its chores by task."""

from pushahead.cloud.chores import Chore
from pushahead.sweeping.repair import RELEASE, REPAIR, release, repair
from pushahead.sweeping.sweep import sweep

HOOKS = [
    Chore("sweep", sweep),
    Chore(REPAIR, repair),
    Chore(RELEASE, release),
]
