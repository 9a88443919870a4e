"""The client's methods for the people who may sign in to the console."""

# Answers are passed on unchecked, so each method's annotation is the only place that gives its type.
# mypy: warn-return-any=false

from collections.abc import Iterator

from pushahead.client._arguments import path_of
from pushahead.client._connection import Calls
from pushahead.client._shapes import Member


class MemberCalls(Calls):
    def put_member(self, email: str, /, *, role: str, reset_sign_in: bool = False) -> Member:
        """Add a member or change their role. `reset_sign_in` is for an address that another account now has."""
        return self._api.call("PUT", path_of("members", email), {"role": role, "reset_sign_in": reset_sign_in})

    def get_member(self, email: str) -> Member:
        return self._api.call("GET", path_of("members", email))

    def members(self) -> Iterator[Member]:
        return self._api.items("/v1/members", {})

    def delete_member(self, email: str) -> None:
        """Their sessions end. What they have booked stays."""
        self._api.call("DELETE", path_of("members", email))
