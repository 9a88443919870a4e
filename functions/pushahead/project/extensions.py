"""The extensions for delivering notices."""

from pushahead.project.history import History
from pushahead.project.notices import delivery
from pushahead.project.notices.records import Notices
from pushahead.project.upkeep import Indexes, Waker

EXTENSIONS = [
    Waker(Notices, delivery.wake),
    Indexes([History, Notices]),
]
