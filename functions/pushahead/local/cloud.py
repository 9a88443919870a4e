"""The whole local cloud: the stand-ins, and the functions pointed at them."""

import fcntl
import os
import socket
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import Path
from random import Random
from typing import Any, Literal, Self, TypeVar, get_args

from flask import Flask
from pydantic import SecretStr
from werkzeug.serving import WSGIRequestHandler, make_server

from pushahead.cloud.config import PREFIX, Config, Misconfigured, load_config
from pushahead.cloud.providers.sender import Senders
from pushahead.cloud.tasks import queue_path
from pushahead.cloud.wakes import Queue
from pushahead.local import apns
from pushahead.local.apns import LocalApns
from pushahead.local.cable import Cable
from pushahead.local.capacity import DEFAULT, Capacity
from pushahead.local.certificates import apns_key, server_certificate
from pushahead.local.clock import LocalClock
from pushahead.local.dispatcher import Dispatcher
from pushahead.local.faults import Faults
from pushahead.local.fcm import LocalFcm
from pushahead.local.firestore import EmulatorFront, LocalFirestore
from pushahead.local.network import Network
from pushahead.local.routes import local_routes
from pushahead.local.scheduler import Scheduler
from pushahead.local.tasks import LocalTasks
from pushahead.local.usage import Usage
from pushahead.operations.migrations.runner import migrate
from pushahead.operations.wiring import connect
from pushahead.people.apps.tokens import Tokens
from pushahead.project.heartbeats import last_runs
from pushahead.values.errors import Json
from pushahead.web.api.app import api_app
from pushahead.web.gateway import serve_apps
from pushahead.web.workers import send_app, sweep_app

KEY = "local"
# Tasks outlive a restart but ports don't, so tasks store this placeholder and the dispatcher swaps in the real URL.
SEND_URL = "http://127.0.0.1/send"

Service = TypeVar("Service", Cable, EmulatorFront, LocalFirestore, LocalTasks, LocalFcm, LocalApns)


@dataclass(frozen=True, kw_only=True)
class Options:
    port: int = 0
    fcm_url: str | None = None
    apns_url: str | None = None
    ca_file: Path | None = None
    apns: bool = True
    config: Mapping[str, Any] = field(default_factory=dict)  # Config fields, over the environment's.
    background: bool = True  # False: tasks and jobs run only in a jump, or by hand.
    migrate: bool = True  # False: it serves at once, as a deployment does, and migrates by task.
    request_timeout: float = 15.0
    remember: int | None = 10_000  # How many requests the stand-ins for FCM and APNs keep.
    seed: int | None = None
    clock_offset: float = 0.0  # Seconds from the real time at which the clock of a new folder starts.
    indexes_file: Path | None = None
    capacity: Capacity = DEFAULT
    cables: bool = False  # True: Firestore and Cloud Tasks are reached through relays, so that `silence` works.


class LocalCloud:
    """Running from construction until `stop`, or the end of a `with`."""

    def __init__(self, folder: Path, options: Options | None = None) -> None:
        self._folder, self._options = folder, options or Options()
        self._running = ExitStack()
        with self._running:
            self._start()
            self._running = self._running.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._running.close()

    def advance(self, seconds: float) -> None:
        self.dispatcher.advance(seconds)

    def run_new_chores(self) -> None:
        """The doctor's checks fail until the sweep and repair have each run once."""
        jobs = {"sweep": self.scheduler.run_sweep, "repair": self.scheduler.run_repair}
        for chore, last_run in last_runs(self.cloud).items():
            if self.scheduler.enabled and last_run is None:
                jobs[chore]()

    def silence(self, service: Literal["firestore", "tasks"]) -> int:
        """Every open connection to the service dies without a word. New ones work. Returns how many died."""
        if not self._options.cables:
            raise Misconfigured("connections can be silenced only in a local cloud started with Options(cables=True)")
        return self._cables[service].silence()

    def inbox(self) -> list[Json]:
        return sorted(self.fcm.inbox() + self.apns.inbox(), key=lambda item: datetime.fromisoformat(item["at"]))

    def environment(self) -> dict[str, str]:
        """What a function in a process of its own needs to join this cloud. List a `send` in `send_urls`."""
        names = {name: f"{PREFIX}{name.upper()}" for name in Config.model_fields}
        names["firestore_emulator_host"] = "FIRESTORE_EMULATOR_HOST"
        return {
            names[name]: value.get_secret_value() if isinstance(value, SecretStr) else str(value)
            for name, value in self.cloud.config
            if value is not None
        }

    def _start(self) -> None:
        self._lock_folder()
        self.clock = LocalClock(self._folder / "clock", self._options.clock_offset)
        self.usage, self.faults, self.network = Usage(), Faults(), Network()
        self._cables: dict[str, Cable] = {}
        config = self._start_stand_ins()
        self._connect(config)
        self._serve_workers()
        self._serve_api()
        self._running.callback(self.dispatcher.stop)
        if self._options.background:
            self.dispatcher.start()

    def _lock_folder(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = self._running.enter_context((self._folder / "lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Misconfigured(f"another local cloud is using {self._folder}") from None

    def _start_stand_ins(self) -> Config:
        """Returns the configuration that points the functions at them."""
        folder, options = self._folder, self._options
        self.fcm = LocalFcm(folder, self.clock, remember=options.remember)
        self._running.callback(self.fcm.topics.close)  # Its routes work even when another FCM is sent to.
        self.apns = LocalApns(folder, self.clock, remember=options.remember)
        config = self._start_firestore(self._config_fields())
        queues = {queue_path(config, queue): options.capacity.queues[queue] for queue in get_args(Queue)}
        self.tasks = LocalTasks(folder, self.clock, self.usage, self.faults, queues, self.network)
        tasks_host = self._reach("tasks", self._run(self.tasks))
        self._running.callback(self.network.close)
        return config.model_copy(update={"tasks_emulator_host": tasks_host})

    def _start_firestore(self, fields: Json) -> Config:
        emulator = fields.pop("firestore_emulator_host", None) or os.environ.get("FIRESTORE_EMULATOR_HOST")
        if emulator:
            # Checked as the functions' own setting, since they will see only the front's address.
            load_config(**fields, FIRESTORE_EMULATOR_HOST=emulator)
            front = self._run(EmulatorFront(emulator, self.faults, self.network))
            return load_config(**fields, FIRESTORE_EMULATOR_HOST=self._reach("firestore", front))
        self.firestore = LocalFirestore(self._folder, self.usage, self.faults, self._options.indexes_file, self.network)
        config = load_config(**fields, FIRESTORE_EMULATOR_HOST=self._reach("firestore", self._run(self.firestore)))
        self.firestore.serve_as(f"projects/{config.project}/databases/{config.database}", self.clock.now())
        return config

    def _connect(self, config: Config) -> None:
        options = self._options
        senders = Senders(config, self.clock, timeout=options.request_timeout)
        self._running.callback(senders.close)
        random = None if options.seed is None else Random(options.seed)
        self.cloud = connect(config, clock=self.clock, random=random, senders=senders)
        if options.migrate:
            migrate(self.cloud, alone=True)

    def _serve_workers(self) -> None:
        self.send_urls = [self._serve(send_app(self.cloud))]
        self.scheduler = Scheduler(self._folder, self.clock, self._serve(sweep_app(self.cloud)))
        deliveries = count()
        self.dispatcher = Dispatcher(
            self.tasks,
            self.clock,
            self.scheduler,
            send_places=self._options.capacity.send_places,
            route=lambda _: self.send_urls[next(deliveries) % len(self.send_urls)],
        )

    def _serve_api(self) -> None:
        self.app = api_app(self.cloud)
        self.app.extensions["local"] = self
        serve_apps(self.app, Tokens(self.cloud.config, unsigned=True))
        self.app.register_blueprint(local_routes(self))
        self.url = self._serve(self.app, self._options.port)
        if not self.cloud.config.console_url:  # The port is known only now.
            self.cloud.config = self.cloud.config.model_copy(update={"console_url": f"{self.url}/console"})

    def _config_fields(self) -> Json:
        folder, options = self._folder, self._options
        trusted = server_certificate(folder).read_text() + (options.ca_file.read_text() if options.ca_file else "")
        (folder / "trusted.pem").write_text(trusted)
        return {
            "project": "pushahead-local",
            "region": "local",
            **{f"{queue}_queue": queue for queue in get_args(Queue)},
            "bulk_workers": options.capacity.bulk_workers,
            "send_url": SEND_URL,
            "invoker": "invoker@pushahead-local.invalid",
            "api_keys": f"{KEY}:admin:{KEY},{os.environ.get(f'{PREFIX}API_KEYS', '')}",
            "fcm_url": options.fcm_url or self._run(self.fcm),
            "tasks_emulator_host": "not started yet",
            "ca_file": folder.resolve() / "trusted.pem",
            "clock_file": folder.resolve() / "clock",
            **self._apns_fields(),
            **options.config,
        }

    def _reach(self, service: str, address: str) -> str:
        if not self._options.cables:
            return address
        self._cables[service] = Cable(address)
        return self._run(self._cables[service])

    def _apns_fields(self) -> Json:
        options = self._options
        if not options.apns:
            return dict.fromkeys(("apns_topic", "apns_key", "apns_certificate"))
        if options.apns_url and os.environ.get(f"{PREFIX}APNS_TOPIC"):
            return {"apns_url": options.apns_url}
        return {
            "apns_url": options.apns_url or self._run(self.apns),
            "apns_topic": apns.TOPIC,
            "apns_key": apns_key(self._folder),
            "apns_key_id": apns.KEY_ID,
            "apns_team_id": apns.TEAM_ID,
            "apns_certificate": None,
        }

    def _run(self, service: Service) -> str:
        address = service.start()
        self._running.callback(service.stop)
        return address

    def _serve(self, app: Flask, port: int = 0) -> str:
        served = Served(app, port)
        self._running.callback(served.stop)
        return served.url


class _Quiet(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log(self, type: str, message: str, *args: Any) -> None:
        """Logs nothing, because a query string can hold a whole address."""


class Served:
    """Serves a Flask app on loopback, in the background."""

    def __init__(self, app: Flask, port: int = 0) -> None:
        # Bound here, since werkzeug would exit the process if the port were taken.
        with socket.create_server(("127.0.0.1", port), backlog=1024) as listener:
            self._server = make_server(
                "127.0.0.1", port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
            )
            self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), name="http", daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
