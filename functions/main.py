"""The entry points. Each is made when the framework asks for it, so that none loads the others' code."""

from collections.abc import Callable

from werkzeug import Request, Response

from pushahead.web.loading import loading

with loading():
    from pushahead.web.entry import APPS, entry_point

create_reservation: Callable[[Request], Response]
sweep: Callable[[Request], Response]
send: Callable[[Request], Response]
app_gateway: Callable[[Request], Response]  # Deployed only if asked for.


def __getattr__(name: str) -> Callable[[Request], Response]:
    if name not in APPS:
        raise AttributeError(name)
    function = globals()[name] = entry_point(name)
    return function
