"""One short history of the soak, so that it can't rot. scripts/soak runs the long ones."""

import pytest

from tests.soak.run import run_history


@pytest.mark.stand_in
@pytest.mark.slow
def test_a_short_history_of_faults_breaks_no_guarantee(tmp_path):
    report = run_history(1, tmp_path, rounds=1, largest_send=14)
    assert not report.violations, "\n".join(report.violations)
    assert {kind.partition(":")[0] for kind in report.faults} >= {"Firestore commit", "Firestore read", "FCM"}
    for what in ("requests to FCM", "triggered pushes", "runs of schedules", "edits of triggers", "rows exported"):
        assert report.work[what] > 0, what
