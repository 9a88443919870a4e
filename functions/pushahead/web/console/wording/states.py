"""Where a push stands, and what became of each recipient."""

from datetime import datetime

from pushahead.reservations.views import ReservationView
from pushahead.values.reasons import SKIP_REASONS, TRIGGER_SKIP_REASONS

# Whether Cloud Tasks holds a push yet makes no difference to whoever booked it.
_STATES = {"pending": "Booked", "enqueued": "Booked", "choice": "Needs a choice", "trial": "In trial"}
OUTCOMES = {
    "accepted": ("Accepted", "FCM or Apple took it"),
    "failed": ("Failed", "Refused, or out of retries"),
    "unknown": ("Unknown", "Sent, but never answered"),
    "skipped": ("Skipped", "Never sent"),
    "pending": ("Waiting", "Still to go"),
}
_FINAL_REASONS = {
    **SKIP_REASONS,
    "WORKER_LOST": "Sending was interrupted before the answer was saved",
    "UNREGISTERED": "The app was removed, or the token has lapsed",
    "INVALID_ARGUMENT": "FCM refused the address or the message",
    "SENDER_ID_MISMATCH": "The token belongs to another Firebase project",
    "THIRD_PARTY_AUTH_ERROR": "The APNs or web push key in Firebase was refused",
    **dict.fromkeys(("NO_CREDENTIALS", "UNAUTHENTICATED"), "This deployment couldn't sign in to FCM"),
    **dict.fromkeys(("PERMISSION_DENIED", "NOT_FOUND"), "This deployment may not send to that Firebase project"),
    "BAD_CA_FILE": "This deployment's file of trusted certificates can't be read",
    **dict.fromkeys(("Unregistered", "ExpiredToken"), "The app was removed, or the token has lapsed"),
    "BadDeviceToken": "Apple doesn't know the token, which may be from a development build",
    "DeviceTokenNotForTopic": "The token belongs to another app",
    "PayloadTooLarge": "The message was too large for Apple",
    **dict.fromkeys(("InvalidProviderToken", "ExpiredProviderToken"), "Apple refused this deployment's key"),
}
_RETRIED_REASONS = {
    **dict.fromkeys(("QUOTA_EXCEEDED", "TooManyRequests"), "A sending limit was reached"),
    "UNAVAILABLE": "FCM was unavailable",
    "INTERNAL": "FCM had an error",
    **dict.fromkeys(("ServiceUnavailable", "Shutdown", "InternalServerError"), "Apple was unavailable"),
    "TIMEOUT": "No answer came in time",
    **dict.fromkeys(("CONNECTION_LOST", "IdleTimeout"), "The connection broke before an answer came"),
    "CONNECTION_FAILED": "No connection could be made",
    "OAUTH_UNAVAILABLE": "Google's sign-in service didn't answer",
}


def state(push: ReservationView, now: datetime, all_stopped: bool) -> str:
    """Its status, or what a person would call it where the status alone misleads."""
    if push.status == "paused":
        return paused_state(push.paused_by, push.draft)
    due = push.status == "sending" or (push.status in ("pending", "enqueued") and push.starts_at <= now)
    if due and all_stopped:
        return "held"
    return "trial" if due and push.trial_state and push.trial_state.phase == "waiting" else push.status


def paused_state(paused_by: str | None, is_draft: bool) -> str:
    if is_draft:
        return "draft"
    return "choice" if paused_by == "trial" else "paused"


def state_name(name: str) -> str:
    return _STATES.get(name) or name.capitalize()


def with_meaning(code: str) -> str:
    """A provider's code, for the middle of a sentence."""
    meaning = _FINAL_REASONS.get(code) or _RETRIED_REASONS.get(code)
    if not meaning:
        return code
    if not meaning.startswith(("FCM", "Apple", "Google")):
        meaning = meaning[0].lower() + meaning[1:]
    return f"{code} ({meaning})"


def explained(reason: str | None, outcome: str = "failed", status: str = "sent", trigger: str | None = None) -> str:
    """Why a recipient was not accepted. `status` is the push's, since stopping it also ends their retries."""
    if not reason:
        return ""
    if trigger and reason in TRIGGER_SKIP_REASONS:
        return TRIGGER_SKIP_REASONS[reason]
    if reason in _FINAL_REASONS:
        return _FINAL_REASONS[reason]
    cause = _RETRIED_REASONS.get(reason) or ("The provider had an error" if reason.startswith("HTTP_5") else "")
    if not cause:
        return "The provider refused it"
    if outcome == "pending":
        return f"{cause}, so it will be tried again"
    if outcome == "unknown":
        return f"{cause}, so it may have arrived"
    ending = {"cancelled": "the push was cancelled before a", "expired": "the push expired before a"}.get(status, "no")
    return f"{cause}, and {ending} retry got through"
