"""What each of APNs' replies means. Reasons are Apple's own strings."""

from pushahead.cloud.providers.answers import ACCEPTED, Answer, Verdict
from pushahead.cloud.providers.error_replies import by_status, code, json_object, seconds_to_wait

EXPIRED_JWT = "ExpiredProviderToken"

PAYLOAD_REASONS = frozenset(  # These blame the message, so every recipient would fail the same way.
    {
        "BadCollapseId",
        "BadExpirationDate",
        "BadMessageId",
        "BadPriority",
        "DuplicateHeaders",
        "InvalidPushType",
        "PayloadEmpty",
        "PayloadTooLarge",
    }
)
PASSING_REASONS = {  # These blame neither the message nor the address, whichever status they come with.
    "IdleTimeout": Verdict.UNSENT,  # Apple gave up waiting for the request, so it took nothing.
    "InternalServerError": Verdict.SERVER_ERROR,
    "ServiceUnavailable": Verdict.SERVER_ERROR,
    "Shutdown": Verdict.SERVER_ERROR,
    "TooManyProviderTokenUpdates": Verdict.QUOTA,
    "TooManyRequests": Verdict.THROTTLED,
}
# A working token gets these too if it is for another app or environment, so they don't prove it dead.
_ADDRESS_REASONS = {"BadDeviceToken", "DeviceTokenNotForTopic", "MissingDeviceToken", "BadPath"}
_SETUP_HINTS = {
    "BadTopic": "check PUSHAHEAD_APNS_TOPIC",
    "MissingTopic": "check PUSHAHEAD_APNS_TOPIC",
    "TopicDisallowed": "check PUSHAHEAD_APNS_TOPIC",
    "BadCertificate": "check PUSHAHEAD_APNS_CERTIFICATE",
    "BadCertificateEnvironment": "check PUSHAHEAD_APNS_CERTIFICATE and PUSHAHEAD_APNS_SANDBOX",
    "BadEnvironmentKeyIdInToken": "check that PUSHAHEAD_APNS_KEY is for the environment in PUSHAHEAD_APNS_SANDBOX",
    "BadEnvironmentKeyInToken": "check that PUSHAHEAD_APNS_KEY is for the environment in PUSHAHEAD_APNS_SANDBOX",
    "MissingProviderToken": "check PUSHAHEAD_APNS_KEY or PUSHAHEAD_APNS_CERTIFICATE",
    "UnrelatedKeyIdInToken": "check PUSHAHEAD_APNS_KEY_ID",
    "InvalidProviderToken": "check PUSHAHEAD_APNS_KEY, PUSHAHEAD_APNS_KEY_ID and PUSHAHEAD_APNS_TEAM_ID",
}


def classify(status: int, body: bytes, retry_after: str | None, now: float, *, address: str = "") -> Answer:
    """`now` is in epoch seconds by the provider's clock: a Retry-After date counts from it."""
    if status == 200:
        return ACCEPTED
    reason = code(json_object(body).get("reason"), address)
    detail = f"APNs answered {status} {reason}".rstrip()
    wait = seconds_to_wait(retry_after, now)

    if status >= 400 and reason in PASSING_REASONS:
        return Answer(PASSING_REASONS[reason], reason, wait, detail)
    if status == 410:
        return Answer(Verdict.DEAD, reason or "Unregistered", None, detail)
    if status == 429:
        return Answer(Verdict.THROTTLED, reason or "TooManyRequests", wait, detail)
    if status in (400, 403) and reason in _SETUP_HINTS:
        return Answer(Verdict.SETUP, reason, None, f"{detail}: {_SETUP_HINTS[reason]}")
    if status in (400, 404) and reason in _ADDRESS_REASONS:
        return Answer(Verdict.REJECTED, reason, None, detail)
    return by_status(status, reason, wait, detail)
