"""What this subject registers with the rest of the product."""

from pushahead.gaurun.stats import count_batch
from pushahead.reservations.seams import OnStop

HOOKS = [OnStop(count_batch)]
