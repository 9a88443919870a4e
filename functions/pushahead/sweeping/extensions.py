"""The extensions for starting its chores by task."""

from pushahead.cloud.chores import Chore
from pushahead.sweeping.repair import RELEASE, REPAIR, release, repair
from pushahead.sweeping.sweep import sweep

EXTENSIONS = [
    Chore("sweep", sweep),
    Chore(REPAIR, repair),
    Chore(RELEASE, release),
]
