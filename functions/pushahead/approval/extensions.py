"""The extension that keeps an unapproved push from starting."""

from pushahead.approval.gate import halt_if_unapproved
from pushahead.reservations.seams import Gate

EXTENSIONS = [Gate(halt_if_unapproved)]
