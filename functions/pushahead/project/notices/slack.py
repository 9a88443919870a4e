"""A notice as a Slack message. Everything is plain_text, so nothing that a user wrote can link, ping or format."""

import re
from datetime import timedelta
from html import escape

from pushahead.project.notices.records import ONE_OFF_GAP, Notice
from pushahead.values.errors import Json

LONGEST_HEADLINE, LONGEST_BODY = 300, 2_500  # Slack refuses a section of over 3,000 characters.


def slack_message(notice: Notice) -> Json:
    about = {"traffic_plan.stepped_back": _traffic, "deployment.restored": _restore, "hook.failed": _hook}
    headline, lines = about[notice.type](notice.data) if notice.type in about else _reservation(notice)
    if notice.one_off:
        what = "hooks" if notice.type == "hook.failed" else "one-off pushes"
        lines.append(f"More trouble with {what} in the next {ONE_OFF_GAP.seconds // 60} minutes is not posted.")
    texts = _escaped(headline, LONGEST_HEADLINE), _escaped("\n".join(lines), LONGEST_BODY)
    return {
        "text": texts[0],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [{"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}} for text in texts],
    }


def _escaped(text: str, longest: int) -> str:
    return re.sub(r"&[a-z]*$", "", escape(text, quote=False)[:longest])  # The cut may fall inside an entity.


def _traffic(data: Json) -> tuple[str, list[str]]:
    return f"The traffic plan stepped back to step {data['step']} of {data['steps']}", [
        data["reason"],
        f"The budget is now {data['max_per_second']:,} a second.",
    ]


def _restore(data: Json) -> tuple[str, list[str]]:
    waiting = f"Pushes that are paused for a review: {data['paused']:,}"
    return "The database was restored, so all sending is stopped", [data["summary"], waiting]


def _hook(data: Json) -> tuple[str, list[str]]:
    lines = [data["detail"], *([f"Entry {data['entry_id']}"] if data["entry_id"] else [])]
    return f"The hook {data['hook']} could not use a call from its CMS", [" ".join(it.split()) for it in lines]


def _reservation(notice: Notice) -> tuple[str, list[str]]:
    data, lines = notice.data, []
    if counts := data["counts"]:
        lines.append(f"{counts['accepted']:,} of {counts['total']:,} accepted")
        lines[0] += "".join(f", {counts[name]:,} {name}" for name in ("failed", "unknown", "skipped") if counts[name])
        failures = sorted(data["failed_by_reason"].items(), key=lambda pair: -pair[1])
        lines += [f"• {reason}: {count:,}" for reason, count in failures[:10]]
    if data["duration_seconds"] is not None:
        lines.append(f"Took {timedelta(seconds=round(data['duration_seconds']))}")
    lines += filter(None, [data["status_reason"], f"Reservation {data['id']}"])
    state = "paused" if notice.type == "reservation.paused" else data["status"]
    label = " ".join((data["name"] or data["title"] or data["id"]).split())  # One line, so it can't fake ours.
    return f"{state.capitalize()}: {label}", lines
