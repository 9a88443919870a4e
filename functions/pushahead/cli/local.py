"""`pushahead demo` and `pushahead local`. They set gRPC's variables, and only then import what they run."""

import logging
import os
import signal
import threading
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

PANEL = "On this machine"

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def demo() -> None:
    """Watch pushes arrive 45 and 76 days after booking, and a CMS call a hook, on a local cloud whose clock jumps."""
    # These variables could point at a real project, and the demo must reach only its own stand-ins.
    for name in list(os.environ):
        if name.upper().startswith(("PUSHAHEAD_", "FIRESTORE_", "GRPC_")) or name.upper().endswith("_PROXY"):
            del os.environ[name]
    os.environ["GRPC_VERBOSITY"] = "NONE"
    from pushahead.cli.demo import play

    with TemporaryDirectory(prefix="pushahead-demo-", ignore_cleanup_errors=True) as folder:
        arrived = play(Path(folder))
    raise typer.Exit(0 if arrived else 1)


@app.command(rich_help_panel=PANEL)
def local(
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8080,
    data: Annotated[Path, typer.Option(help="Where its state is kept.", file_okay=False)] = Path(".pushahead"),
    fcm_url: Annotated[str | None, typer.Option(help="A loopback origin to use in place of the built-in FCM.")] = None,
    apns_url: Annotated[str | None, typer.Option(help="Likewise for APNs.")] = None,
    ca_file: Annotated[Path | None, typer.Option(help="Their certificate.", exists=True, dir_okay=False)] = None,
    apns: Annotated[bool, typer.Option(help="Whether it has APNs credentials.")] = True,
    sample: Annotated[bool, typer.Option("--sample", help="Fill a new data folder with made-up data first.")] = False,
) -> None:
    """Run the whole product on 127.0.0.1, with stand-ins for Google's services."""
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Otherwise gRPC logs each stand-in that stops.
    from pushahead.cloud.config import Misconfigured
    from pushahead.cloud.logs import log_to_stdout
    from pushahead.local.cloud import KEY, LocalCloud, Options
    from pushahead.local.sqlite_file import UnknownDataFormat

    stopping = threading.Event()
    try:
        if sample:
            _add_sample(data)
        log_to_stdout()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, lambda *_: stopping.set())
        cloud = LocalCloud(data, Options(port=port, fcm_url=fcm_url, apns_url=apns_url, ca_file=ca_file, apns=apns))
    except (Misconfigured, UnknownDataFormat, OSError) as error:
        raise SystemExit(f"The local cloud can't start: {error}") from None
    with cloud:
        cloud.run_new_chores()
        typer.echo(f"Serving {cloud.url} with the key `{KEY}`. The console is at {cloud.url}/console", err=True)
        stopping.wait()


def _add_sample(data: Path) -> None:
    from pushahead.cli.sample.filling import fill, has_files
    from pushahead.cloud.logs import logger

    if not has_files(data):
        typer.echo("Making the sample. This takes a few seconds.", err=True)
    logger.handlers, logger.propagate = [logging.NullHandler()], False
    if fill(data):
        typer.echo(f"{data} now has made-up people and pushes. In the console, try People with user-1.", err=True)
    else:
        typer.echo(f"{data} is not empty, so no sample was added. For one, name a new folder with --data.", err=True)
