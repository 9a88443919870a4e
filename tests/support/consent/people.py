"""A few people and their phones. Each thing that they do goes to the API and into the model."""

import math
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from tests.support.audiences import CSV
from tests.support.consent.model import CAPPED, EVERYTHING, UNCAPPED, Period, Phone, Timeline

PHONES, USERS = 7, 4
MOST_ADDRESSES = 20  # A device forgets those before.
MOST_REPEATS = 500


def value_of(id):
    """The attribute of a user or a phone. It doesn't contain the id, so each can be searched for alone."""
    return id and id[::-1]


class People:
    """Its methods must be called one at a time. `name` keeps it apart from others in the same project."""

    def __init__(self, product, name, random, after_failure=lambda: None):
        self.product, self.name, self.random, self._after_failure = product, name, random, after_failure
        self.timelines, self.opt_outs, self.erased_at = {}, {}, {}  # The last two are by user.
        self.erased_texts = set()  # What no document may hold in two days.
        self.story, self._numbers = [], count()
        self.now = product.local.clock.seconds
        for _ in range(USERS):
            self._add_user(self.new_name("user"))
        for _ in range(PHONES):
            self._add_phone()
        for _ in range(PHONES - 1):
            self.register()

    def new_name(self, kind):
        """None is part of another."""
        return f"{kind}-{self.name}-{next(self._numbers)}x"

    def ask(self, method, path, body=None, headers=None, *, allowed=()):
        """Repeats the request after a 5xx, as the manual says to."""
        content = {"data": body} if isinstance(body, bytes) else {"json": body}
        headers = {"Authorization": "Bearer local", **(headers or {})}
        for _ in range(MOST_REPEATS):
            began = self.now()
            reply = self.product.local.app.test_client().open(path, method=method, headers=headers, **content)
            if method != "GET":
                self.story.append((began, f"{method} {path} {str(body)[:600]}: {reply.status_code}"))
            if reply.status_code < 500:
                break
            self._after_failure()
        assert reply.status_code < 300 or reply.status_code in allowed, f"{method} {path}: {reply.text}"
        return reply

    def phones(self, *standings):
        return [it.now for it in self.timelines.values() if not standings or it.now.standing in standings]

    def some(self, items, most=1):
        return self.random.sample(items, min(len(items), self.random.randint(1, most)))

    def change(self):
        weights = {
            self.choose_on_a_phone: 4,
            self.choose_as_a_user: 4,
            self.refresh: 6,
            self.sign_out: 2,
            self.sign_out_late: 0.5,
            self.hand_over: 3,
            self.register: 2,
            self.import_devices: 3,
            self.import_users: 1,
            self.erase_user: 1,
            self.erase_phone: 0.7,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()

    def register(self):
        """A new phone, or an erased one that comes back with its opt-outs."""
        for phone in self.some(self.phones("unregistered", "erased")):
            address = phone.address
            if phone.standing == "erased" and self.random.random() < 0.5:
                address = self.new_name("ok")
            user = self.random.choice([*self.opt_outs, None])
            known = replace(phone, standing="registered", addresses=(address,), left_by=(), users_first_address=0)
            if not user or user != phone.erased_with:  # Its last user's no becomes its own.
                known = replace(known, own_opt_outs=phone.opt_outs, user_opt_outs=frozenset())
            entry = {"tags": [self.name], "attributes": {"model": value_of(phone.id)}}
            self.erased_texts -= {address, phone.id, value_of(phone.id)}
            with self._becoming(self._signed_in(known, user)):
                self._post(token=address, device_id=phone.id, user_id=user, **entry)

    def refresh(self):
        for phone in self.some([it for it in self.phones("registered") if len(it.addresses) < MOST_ADDRESSES]):
            moved = replace(
                phone, addresses=(*phone.addresses, self.new_name("ok")), left_by=(*phone.left_by, phone.user)
            )
            with self._becoming(moved):
                self._post(token=moved.address, device_id=phone.id)

    def choose_on_a_phone(self):
        what, refuses = self._choice()
        phones = self.phones("registered")
        for phone in self.some([it for it in phones if refuses or what in it.opt_outs] or phones):
            if refuses:
                after = replace(phone, own_opt_outs=phone.own_opt_outs | {what})
            else:
                left = phone.user_opt_outs if phone.user else phone.user_opt_outs - {what}
                after = replace(phone, own_opt_outs=phone.own_opt_outs - {what}, user_opt_outs=left)
            naming = self.random.choice([{"device_id": phone.id}, {"token": self.random.choice(phone.addresses)}])
            with self._becoming(after):
                self._post(**naming, **_fields(what, refuses))

    def choose_as_a_user(self):
        what, refuses = self._choice()
        users = list(self.opt_outs)
        user = self.random.choice([it for it in users if refuses or what in self.opt_outs[it]] or users)
        with self._user_refusing(user, self.opt_outs[user] | {what} if refuses else self.opt_outs[user] - {what}):
            if self.random.random() < 0.5:
                self.ask("PATCH", f"/v1/users/{user}", _fields(what, refuses))
            else:
                self.ask("POST", "/v1/users", {"users": [{"user_id": user, **_fields(what, refuses)}]})

    def sign_out(self):
        for phone in self.some([it for it in self.phones("registered") if it.user]):
            with self._becoming(self._signed_in(phone, None)):
                self._post(device_id=phone.id, user_id=None, if_user_id=phone.user)

    def sign_out_late(self):
        """It names someone who doesn't have the phone, and so changes nothing."""
        for phone in self.some(self.phones("registered")):
            other = self.random.choice([it for it in self.opt_outs if it != phone.user])
            self._post(device_id=phone.id, user_id=None, if_user_id=other)

    def hand_over(self):
        for phone in self.some(self.phones("registered")):
            user = self.random.choice(list(self.opt_outs))
            with self._becoming(self._signed_in(phone, user)):
                self._post(token=phone.address, device_id=phone.id, user_id=user)

    def import_devices(self):
        """Each row is a phone as it once was. Only a no is taken from it, unless the phone is new."""
        rows, changed = [f"token,device_id,user_id,tags,attributes.model,opted_out,categories.{UNCAPPED}"], []
        for phone in self.some(self.phones(), PHONES):
            then = self.random.choice(self.timelines[phone.id]).phone
            refused = {
                it for it in (EVERYTHING, UNCAPPED) if phone.standing != "erased" and self.random.random() < 0.06
            }
            cells = then.address, phone.id, then.user or "", self.name, value_of(phone.id)
            rows.append(",".join([*cells, *_cells(refused)]))
            if phone.standing != "erased":
                changed.append(replace(phone, standing="registered", own_opt_outs=phone.own_opt_outs | refused))
        with self._becoming(*changed):
            self.ask("POST", "/v1/devices", "\n".join(rows).encode(), CSV)

    def import_users(self):
        user = self.random.choice(list(self.opt_outs))
        refused = {it for it in (EVERYTHING, UNCAPPED) if self.random.random() < 0.15}
        rows = f"user_id,opted_out,categories.{UNCAPPED}\n{','.join([user, *_cells(refused)])}"
        with self._user_refusing(user, self.opt_outs[user] | refused):
            self.ask("POST", "/v1/users", rows.encode(), CSV)

    def erase_user(self):
        user = self.random.choice(list(self.opt_outs))
        with self._erasing([it for it in self.phones("registered") if it.user == user]):
            self.ask("DELETE", f"/v1/users/{user}")
        self.erased_at[user], opt_outs = self.now(), self.opt_outs.pop(user)
        if self.random.random() < 0.25:
            self._add_user(user, opt_outs)
        else:
            self.erased_texts |= {user, value_of(user)}
            self._add_user(self.new_name("user"))

    def erase_phone(self):
        for phone in self.some(self.phones("registered")):
            query = self.random.choice([f"device_id={phone.id}", f"address={phone.address}"])
            with self._erasing([phone]):
                self.ask("DELETE", f"/v1/devices?{query}", allowed=[404])  # A first try may have done it.

    def _choice(self):
        return self.random.choice([EVERYTHING, EVERYTHING, CAPPED, UNCAPPED]), self.random.random() < 0.5

    def _post(self, **entry):
        self.ask("POST", "/v1/devices", {"devices": [entry]})

    def _add_user(self, user, opt_outs=frozenset()):
        self.opt_outs[user] = opt_outs
        self.ask("PATCH", f"/v1/users/{user}", {"attributes": {"name": value_of(user)}})

    def _add_phone(self):
        phone = Phone(self.new_name("phone"), (self.new_name("ok"),))
        self.timelines[phone.id] = Timeline([Period(phone, -math.inf)])
        self.product.fcm.topics.change(self.name, phone.address, subscribe=True)

    def _signed_in(self, phone, user):
        if user == phone.user:
            return phone
        return replace(
            phone,
            user=user,
            user_opt_outs=self.opt_outs[user] if user else phone.user_opt_outs,
            users_first_address=len(phone.addresses) - 1,
            user_changes=phone.user_changes + 1,
        )

    def _user_refusing(self, user, opt_outs):
        self.opt_outs[user] = opt_outs
        return self._becoming(*(replace(it, user_opt_outs=opt_outs) for it in self.phones() if it.user == user))

    def _erasing(self, phones):
        self.erased_texts |= {text for it in phones for text in (*it.addresses, it.id, value_of(it.id))}
        gone = {"standing": "erased", "user": None}
        return self._becoming(*(replace(it, erased_with=it.user, erasures=it.erasures + 1, **gone) for it in phones))

    @contextmanager
    def _becoming(self, *phones):
        """While the request is unanswered, each phone may be as it was or as it will be."""
        ending = [self.timelines[phone.id][-1] for phone in phones]
        for phone in phones:
            self.timelines[phone.id].append(Period(phone, self.now()))
        yield
        for period, phone in zip(ending, phones, strict=True):
            if period.phone.address != phone.address:  # Its app subscribes again.
                self.product.fcm.topics.change(self.name, period.phone.address, subscribe=False)
                self.product.fcm.topics.change(self.name, phone.address, subscribe=True)
            period.until = self.now()


def _fields(what, refuses):
    return {"opted_out": refuses} if what == EVERYTHING else {"categories": {what: not refuses}}


def _cells(refused):
    return "true" if EVERYTHING in refused else "false", "no" if UNCAPPED in refused else "yes"
