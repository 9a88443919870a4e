"""What the team is told when something begins to wait for approval, and when that is decided."""

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import SideEffect
from pushahead.project.notices.delivery import new_notice
from pushahead.project.notices.records import NoticeType
from pushahead.reservations.approvals import Approval, ApprovalState
from pushahead.reservations.booked import Booked
from pushahead.reservations.reservation import Reservation
from pushahead.values.times import rfc3339

TYPES: dict[ApprovalState, NoticeType] = {
    "waiting": "approval.requested",
    "approved": "approval.approved",
    "rejected": "approval.rejected",
}


def notice_about(record: Booked, approval: Approval, cloud: Cloud) -> SideEffect | None:
    console, is_push = cloud.config.console_url, isinstance(record, Reservation)
    data = {
        "id": record.id,
        "kind": "reservation" if is_push else "schedule",
        "revision": record.revision,
        "name": record.booking.name,
        "title": record.booking.message.get("notification", {}).get("title"),
        "send_at": rfc3339(record.time.instant) if isinstance(record, Reservation) else None,
        "head_count": approval.reach.heads,
        "exact": approval.reach.exact,
        "authors": record.author_names,
        "by": approval.by and approval.by.name,
        "comment": approval.comment or None,
        "url": console and f"{console}/{record.collection}/{record.id}",
    }
    return new_notice(TYPES[approval.state], data, cloud)
