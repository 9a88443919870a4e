"""A CMS whose saves come twice, late, out of order and at once, by sync or through a hook, as their pushes start."""

import json
from dataclasses import dataclass, field
from functools import partial

from tests.soak.extensions import check_history, each_round, setup, unfinished
from tests.soak.features.control import GRACE_SECONDS
from tests.support.cms import hook_body, signed
from tests.support.product import DAY
from tests.support.reservations import ALL

NEW_POSTS = 2  # In each round.
HOOK = "blog"


@dataclass
class Post:
    name: str
    by_hook: bool
    wanted: dict  # By version, when its push should go, or None for no push.
    answered: list = field(default_factory=list)  # Each version, when it was acknowledged, and the action.

    @property
    def id(self):
        return f"{HOOK}:{self.name}" if self.by_hook else self.name


def _booking(name, version):
    message = {"data": {"booking": name, "version": version}}
    return {"to": {"tokens": ["ok-reader"]}, "message": message, "delivery": {"expires_after_seconds": 366 * DAY}}


@setup
def connect_a_cms(history):
    booking = _booking("{{ entry.name }}", "{{ entry.version }}")
    history.ok("PUT", f"/v1/hooks/{HOOK}", hook_body(booking=booking, delay_seconds=5))
    history.state["posts"], history.state["saves on their way"] = [], []


@each_round
def save_posts(history):
    random, posts, on_their_way = history.random, history.state["posts"], history.state["saves on their way"]
    for _ in range(NEW_POSTS):
        times = [history.after(random.choice([0, 1, 20, 100])) for _ in range(2)]
        wanted = {version: random.choice([*times, *times, None]) for version in range(random.randint(1, 5))}
        posts.append(Post(f"post-{len(posts)}", random.random() < 0.5, wanted))
        on_their_way += [(posts[-1], version) for version in wanted for _ in range(random.randint(1, 2))]
    random.shuffle(on_their_way)
    arriving = [on_their_way.pop() for _ in range(len(on_their_way) * 2 // 3)]
    return [partial(_save, history, *save) for save in arriving]


def _save(history, post, version):
    at = post.wanted[version]
    if post.by_hook:
        entry = {"name": post.name, "version": version}
        call = {"id": post.name, "version": version, "published": bool(at), "publish_at": at, "entry": entry}
        body = json.dumps(call).encode()
        reply = history.ok("POST", f"/v1/app/hooks/{HOOK}", body, signed(body))
        has_push = reply["reservation_id"]
    else:
        booking = at and _booking(post.name, str(version)) | {"send_at": at}
        reply = history.ok("POST", f"{ALL}/{post.id}/sync", {"version": version, "booking": booking})
        has_push = reply["reservation"]
    assert reply["action"] not in ("failed", "ignored", "stopped", "too_old"), f"{post}: {reply}"
    post.answered.append((version, history.clock.seconds(), reply["action"]))
    if has_push:
        history.other_ids.add(post.id)


def _with_pushes(history):
    return [(post, history.get(post.id)) for post in history.state["posts"] if post.id in history.other_ids]


@unfinished
def pushes_of_posts(history):
    return history.unfinished([push for _, push in _with_pushes(history)])


@check_history
def a_post_whose_last_save_wants_a_push_has_one_unless_it_was_stopped_midway(history):
    for post in history.state["posts"]:
        if post.answered and post.wanted[max(post.answered)[0]]:
            push = history.get(post.id)
            assert push["started_at"], f"its push never started: {post}, {push}"
            was_tried = history.requests[post.name] or push["counts"]["unknown"]
            was_unpublished = any(post.wanted[version] is None for version, _, _ in post.answered)
            assert was_tried or (was_unpublished and push["status"] == "cancelled"), f"it was lost: {post}, {push}"


@check_history
def a_post_is_pushed_at_most_once_and_never_as_an_outdated_save_had_it(history):
    for post, push in _with_pushes(history):
        requests = history.requests[post.name]
        losses = history.lost_workers[post.id] + history.cut_off[post.name]
        assert sum(it.status == 200 for it in requests) <= 1 + losses, f"pushed twice: {post}, {push}"
        for request in requests:
            sent = int(request.message["data"]["version"])
            outranked = [at for version, at, _ in post.answered if version > sent]
            assert request.left_after - min(outranked, default=request.left_after) <= GRACE_SECONDS, (
                f"{post}: {request}"
            )
        history.count("saves of posts", len(post.answered))
