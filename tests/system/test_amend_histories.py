"""The state machine's random histories, with amendments among the edits."""

from collections import defaultdict
from dataclasses import replace

import pytest

from tests.support.reservations import ALL
from tests.system.test_state_machine import FIRST_SEED, LAST_SEED, History


class AmendHistory(History):
    """Each amendment puts a higher number in the message."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.amended = {}  # By reservation id: the number that was last acknowledged mid-send.
        self.due = {}  # The same, as it was when this step began.

    def new_version(self):
        """Most start at once, and wait for a retry, so that there is a send to amend."""
        version = super().new_version()
        version = replace(version, addresses=(*version.addresses, f"flaky-{version.label}"))
        return replace(version, send_at=int(self.local.clock.seconds())) if self.random.random() < 0.7 else version

    def edit(self):
        if self.random.random() < 0.2 or not (name := self.pick()):
            return super().edit()
        promise, text = self.promises[name], next(self.numbers)

        def took_effect(it):
            if it["started_at"]:
                promise.amended, self.amended[promise.id] = True, max(text, self.amended.get(promise.id, 0))

        def landed(it):
            return it["id"] == promise.id and it["message"]["data"].get("text") == str(text)

        # A repeat that is refused because the send has finished says nothing about the first try.
        self.unsettled.append(lambda: [took_effect(it) for it in [self.product.get(promise.id)] if landed(it)])
        path, body = f"{ALL}/{promise.id}/amend", {"message": {"data": {"text": text}}}
        return self.ask("POST", path, body, {}, allowed=("finished",), landed=landed, took_effect=took_effect)

    def check_messages(self, halts_before):
        texts = defaultdict(set)
        for number, item in enumerate(self.product.fcm.inbox()):
            data = item["message"]["data"]
            texts[item["address"]].add(text := int(data.get("text", -1)))
            if number >= self.checked:
                assert text >= self.due.get(self.promises[data["booking"]].id, -1), f"an old text: {item}"
        assert all(len(it) == 1 for it in texts.values()), f"someone got both: {texts}"
        self.due = dict(self.amended)
        super().check_messages(halts_before)


@pytest.mark.stand_in
@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1, 3))
def test_no_history_sends_an_old_text_or_two_texts(start_product, monkeypatch, seed):
    history = AmendHistory(start_product(seed=seed), seed, monkeypatch)
    history.run()
    assert history.promises
