"""The extensions for notices, the history, members and sessions."""

from pushahead.project.history import History
from pushahead.project.members import Members
from pushahead.project.notices import delivery
from pushahead.project.notices.records import Notices
from pushahead.project.sessions import Sessions
from pushahead.project.upkeep import Indexes, Waker

EXTENSIONS = [
    Waker(Notices, delivery.wake),
    Indexes([History, Notices, Members, Sessions]),
]
