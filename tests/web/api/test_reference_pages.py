"""The reference pages keep up with the code."""

import ast
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import pushahead
from pushahead.booking.inputs import To
from pushahead.booking.preview import Preview
from pushahead.cloud.outages import Oversized, Rejected, Unavailable
from pushahead.local.apns import LocalApns
from pushahead.local.fcm import LocalFcm
from pushahead.reservations import outcomes
from pushahead.reservations.bookings import Delivery
from pushahead.reservations.views import ReservationView
from pushahead.values.errors import ApiError
from pushahead.web.problems import problem_of

SOURCE = Path(pushahead.__file__).parent
DOCS = Path(__file__).parents[3] / "docs" / "reference"
STATUSES = {kind.__name__: kind.status for kind in ApiError.__subclasses__() if kind.__name__ != "Invalid"}


@cache
def calls_by_name():
    """Every call in the deployed source. Gaurun's replies show no codes."""
    left_out = ("cli/", "client/", "local/", "gaurun/protocol.py", "web/api/gaurun.py")
    calls = defaultdict(list)
    for path in SOURCE.rglob("*.py"):
        if not path.relative_to(SOURCE).as_posix().startswith(left_out):
            for call in (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)):
                calls[getattr(call.func, "id", None) or getattr(call.func, "attr", None)].append(call)
    return calls


def texts_given_to(*names, position=0, keyword="code"):
    """The callee and the literal, for each such call."""
    for name in names:
        for call in calls_by_name()[name]:
            given = call.args[position : position + 1] + [it.value for it in call.keywords if it.arg == keyword]
            yield from ((name, it.value) for it in given if isinstance(it, ast.Constant))


def missing_from(page, words):
    text = (DOCS / page).read_text()
    return [word for word in words if f"`{word}`" not in text]


def test_every_error_code_is_listed_with_its_status_and_no_other_is():
    codes = {(str(STATUSES[name]), code) for name, code in texts_given_to(*STATUSES)}
    codes |= {("400", "bad_request"), ("405", "method_not_allowed"), ("422", "invalid")}
    # These are worded where they are caught, so ask what each becomes.
    problems = [problem_of(error("a fault"))[0] for error in (Exception, Unavailable, Rejected, Oversized)]
    codes |= {(str(problem.status), problem.code) for problem in problems}
    assert {("500", "internal"), ("500", "misconfigured"), ("503", "unavailable")} <= codes
    assert set(re.findall(r"^\| (\d{3}) \| `(\w+)`", (DOCS / "errors.md").read_text(), re.MULTILINE)) == codes


def test_every_warning_and_every_reason_of_our_own_is_listed():
    warnings = {code for _, code in texts_given_to("ApiWarning", "warn")}
    reasons = {reason for _, reason in texts_given_to("Answer", position=1, keyword="reason") if reason.isupper()}
    reasons |= {name for name, value in vars(outcomes).items() if name == value}
    assert {"time_skipped", "unknown_field", "TIMEOUT", "WORKER_LOST"} <= warnings | reasons
    assert missing_from("errors.md", warnings | reasons) == []


def test_every_field_of_a_reservation_is_described():
    fields = [*ReservationView.model_fields.keys() - {"delivery"}, *To.model_fields, *Preview.model_fields]
    assert missing_from("api.md", fields + [f"delivery.{name}" for name in Delivery.model_fields]) == []


def test_every_address_prefix_is_described():
    assert missing_from("stand-ins.md", (LocalFcm.replies.keys() | LocalApns.replies.keys()) - {"ok"}) == []
