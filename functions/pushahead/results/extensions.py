"""The extensions for notices about pushes."""

from pushahead.project.upkeep import Forgetter
from pushahead.reservations.seams import OnStop
from pushahead.results.notices import forget_in_notice, notice_about, waiting_notices

EXTENSIONS = [
    OnStop(notice_about),
    Forgetter("notices", waiting_notices, forget_in_notice),
]
