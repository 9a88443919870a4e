"""What an admin is told about a restore, in the API, the console, the doctor and the notice alike."""

from pushahead.cloud.context import Cloud
from pushahead.project.restores import Restore, RestoreView
from pushahead.reservations.queries import Reservations

CHECKING = "It is still being checked, and the stop can't be lifted until that has finished."
COMPARED = (
    "Opt-outs, sign-outs, erasures, cancellations and new bookings since the backup were carried over from {}."
    " Pushes that it shows were sent are cancelled here. Events were carried over too. Schedules and triggers that were"
    " made or changed since are paused. Not"
    " carried over: changes to the settings, edits, and other changes to people."
)
LEFT_BEHIND = (
    " Bookings that could not be copied, because the results or the upload that they go to differ here: {:,}."
    " Book these again: {}."
)
NOT_COMPARED = (
    "The old database was not read, so nothing since the backup is known: which pushes were booked, sent, edited or"
    " cancelled, or who opted out, signed out or was erased. Those people will get pushes again, unless you repeat"
    " their changes from your own records before you lift the stop. Triggered pushes that fell due before the restore"
    " were dropped."
)


def view(restore: Restore, cloud: Cloud) -> RestoreView:
    known = COMPARED.format(restore.compared_with) if restore.compared_with else NOT_COMPARED
    if restore.left_behind:
        ids = list(restore.left_behind_ids)
        if restore.left_behind > len(ids):
            ids.append("and more, each logged as restore.left_behind")
        known += LEFT_BEHIND.format(restore.left_behind, ", ".join(ids))
    paused = Reservations(cloud.store).paused_by_restore().count()
    return RestoreView(**dict(restore), paused=paused, summary=known if restore.checked_at else CHECKING)
