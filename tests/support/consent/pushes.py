"""Books pushes to the model's people, in every way that there is to name them."""

import math
from datetime import UTC, datetime

from tests.support.audiences import CSV
from tests.support.clock import seconds
from tests.support.consent.model import CAPPED, UNCAPPED, Push
from tests.support.consent.people import PHONES, USERS, value_of
from tests.support.product import DAY
from tests.support.reservations import ALL

MOST, WINDOW = 2, DAY
CATEGORIES = {CAPPED: {"cap": {"max": MOST, "per_seconds": WINDOW}}, UNCAPPED: {"default": True}}
NOBODY = "you"
TEMPLATE = {"name": f"{{{{ name | default: '{NOBODY}' }}}}", "model": "{{ model | default: 'phone' }}"}


class Pushes(list):
    def __init__(self, people, *, alone, strangers=0):
        """`alone` says that no one else is registered. Some lists have `strangers` too, so as to fill a shard."""
        super().__init__()
        self._people, self._random, self._alone, self._strangers = people, people.random, alone, strangers

    def book(self):
        people, random = self._people, self._random
        ways = {self._list: 4, self._upload: 2, self._users: 2, self._everyone: 2, self._topic: 2, self._gaurun: 1}
        ways[self._follow_up] = 2
        now = people.now()
        push = Push(people.new_name("push"), "list", booked_at=now, due_at=now)
        random.choices(list(ways), list(ways.values()))[0](push)

    def interrupt(self):
        """Cancels one, or pauses it until `unfinished` or a later call resumes it."""
        for push in self._people.some([it for it in self[-4:] if it.finished_at == math.inf]):
            verb = self._random.choice(["cancel", "pause", "pause", "resume", "resume"])
            push.cancelled |= verb == "cancel"
            self._people.ask("POST", f"{ALL}/{push.id}/{verb}", allowed=[409])

    def unfinished(self):
        """Resumes those that are paused."""
        for push in self:
            if push.finished_at == math.inf and self._look(push)["status"] == "paused":
                self._people.ask("POST", f"{ALL}/{push.id}/resume", allowed=[409])
        return [push for push in self if push.finished_at == math.inf]

    def results(self, push):
        found, cursor = [], ""
        while cursor is not None:
            page = self._people.ask("GET", f"{ALL}/{push.id}/results?limit=1000&cursor={cursor}").json
            found, cursor = found + page["items"], page["next_cursor"]
        return found

    def _look(self, push):
        shown = self._people.ask("GET", f"{ALL}/{push.id}").json
        push.finished_at = seconds(shown["finished_at"]) if shown["finished_at"] else math.inf
        return shown

    def _addresses(self, push):
        """Old ones too, and often several of one phone's. An erased one that is given again may be stored."""
        people, addresses = self._people, []
        for timeline in self._random.sample(
            list(people.timelines.values()), self._random.choice([1, 3, PHONES, PHONES])
        ):
            known = sorted(timeline.addresses - (people.erased_texts if self._random.random() < 0.8 else set()))
            addresses += people.some(known, 3)
        addresses = addresses or [people.new_name("ok")]
        self._random.shuffle(addresses)
        people.erased_texts -= set(addresses)
        push.names = frozenset(addresses)
        return addresses

    def _with_strangers(self, addresses):
        strangers = [self._people.new_name("ok") for _ in range(self._strangers if self._random.random() < 0.15 else 0)]
        return addresses[::2] + strangers + addresses[1::2]

    def _list(self, push):
        self._put(push, {"tokens": self._with_strangers(self._addresses(push))})

    def _upload(self, push):
        people, addresses = self._people, self._addresses(push)
        push.row_users = {it: phone.user for phone in people.phones() for it in phone.addresses if it in push.names}
        users = ((it, push.row_users.get(it) or "") for it in self._with_strangers(addresses))
        rows = "\n".join(["token,user_id,name", *(f"{it},{user},{value_of(user)}" for it, user in users)])
        reply = people.ask(
            "POST", "/v1/audiences?keep=user_id,name", rows.encode(), CSV | {"Idempotency-Key": push.label}
        )
        self._put(push, {"audience": reply.json["id"]}, template=self._random.random() < 0.5)

    def _users(self, push):
        users = self._people.some(list(self._people.opt_outs), USERS)
        push.kind, push.names, push.personal = "users", frozenset(users), self._random.random() < 0.3
        self._put(push, {"users": users}, template=push.personal)

    def _everyone(self, push):
        push.kind, push.personal = "everyone", self._random.random() < 0.3
        to = (
            {"all": True} if self._alone and self._random.random() < 0.7 else {"segment": {"tags": [self._people.name]}}
        )
        self._put(push, to, template=push.personal)

    def _topic(self, push):
        push.kind, topic = "topic", self._people.name
        self._put(push, self._random.choice([{"topic": topic}, {"condition": f"'{topic}' in topics || 'b' in topics"}]))

    def _follow_up(self, push):
        for source in self._people.some([it for it in self[-6:] if it.kind not in ("topic", "follow-up")], 3):
            if self._look(source)["finished_at"]:
                push.kind, push.source, results = "follow-up", source, self.results(source)
                push.names = frozenset(it["address"] for it in results if it["outcome"] in ("failed", "skipped"))
                push.left_out = frozenset(it["address"] for it in results) - push.names
                self._put(push, {"unsent_of": source.id})
                return

    def _gaurun(self, push):
        entry = {"token": self._addresses(push), "platform": 2, "message": "Hi"}
        body = {"notifications": [entry | {"extend": [{"key": "booking", "val": push.label}]}]}
        self.append(push)
        reply = self._people.ask("POST", "/push", body, {"Idempotency-Key": push.label})
        push.id = reply.headers["Pushahead-Reservations"]

    def _put(self, push, to, *, template=False):
        random, ahead = self._random, self._random.choice([0, 0, 0, 30, 100, 300])
        push.id, push.due_at, push.at_most_once = push.label, push.booked_at + ahead, random.random() < 0.25
        if push.source:
            push.category = push.source.category
        elif push.kind != "topic":
            push.category = random.choice([None, None, CAPPED, CAPPED, UNCAPPED])
        delivery = {"guarantee": "at_most_once" if push.at_most_once else "at_least_once"}
        if push.kind != "topic" and len(to.get("tokens", ())) < 100 and random.random() < 0.3:
            delivery["spread_seconds"] = 300
        body = {
            "send_at": datetime.fromtimestamp(push.due_at, UTC).isoformat() if ahead else "now",
            "to": to,
            "category": push.category,
            "template": template,
            "delivery": delivery | {"expires_after_seconds": DAY},
            "message": {"data": {"booking": push.label} | (TEMPLATE if template else {})},
        }
        self.append(push)
        self._people.ask("PUT", f"{ALL}/{push.id}", body)
