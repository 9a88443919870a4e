"""The extensions for counting each batch as it finishes."""

from pushahead.gaurun.stats import count_batch
from pushahead.reservations.seams import OnStop

EXTENSIONS = [OnStop(count_batch)]
