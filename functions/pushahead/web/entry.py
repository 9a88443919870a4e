"""Makes a functions-framework entry point, importing only what that function needs."""

from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name

from werkzeug import Request, Response
from werkzeug.exceptions import ClientDisconnected

from pushahead.cloud.clock import Clock
from pushahead.cloud.config import PREFIX, Config, Misconfigured, load_config
from pushahead.cloud.logs import Event, log, log_to_stdout
from pushahead.cloud.providers.answers import Answer
from pushahead.web.loading import loading

APPS = {
    "create_reservation": "pushahead.web.api.app:api_app",
    "send": "pushahead.web.workers:send_app",
    "sweep": "pushahead.web.workers:sweep_app",
    "app_gateway": "pushahead.web.gateway:gateway_app",
}


@loading()
def entry_point(name: str) -> Callable[[Request], Response]:
    """A wrong setting stops the process here, so that the deploy fails and the last good revision keeps serving."""
    log_to_stdout()
    try:
        config = load_config()
        if name == "send":
            _check_send_secrets(config)
        from pushahead.operations.wiring import connect

        app = resolve_name(APPS[name])(connect(config))
    except Misconfigured as error:
        log(Event.MISCONFIGURED, function=name, cause=str(error))
        raise SystemExit(f"{name} can't start. {error}") from None

    def function(request: Request) -> Response:
        response = Response.from_app(app, request.environ | {"wsgi.input": request.stream})
        # A caller that is refused while still uploading would see a broken connection, not the reason.
        with suppress(ClientDisconnected, OSError):
            while request.stream.read(1 << 16):
                pass
        return response

    return function


def _check_send_secrets(config: Config) -> None:
    """Checks that `send` has the secrets for APNs and notices, since the other functions assume that it does."""
    for channel, url in {"slack": config.slack_url, "webhook": config.webhook_url}.items():
        if channel in config.notices and not url:
            raise Misconfigured(f"{PREFIX}NOTICES names {channel}, so {PREFIX}{channel.upper()}_URL must be set")
    if config.apns_topic:
        from pushahead.cloud.providers.apns import Apns

        if isinstance(credential := Apns(config, Clock()).credential(), Answer):
            raise Misconfigured(credential.detail)
