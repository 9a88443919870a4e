"""Instances of a function that can be killed."""

import socket
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from random import Random

from pushahead.cloud.config import PREFIX
from pushahead.local.cable import Cable
from pushahead.local.loopback import NO_ANSWER, call_handler
from pushahead.operations.wiring import connect
from pushahead.web.workers import send_app
from tests.support.function_process import FunctionProcess


class _Cord(Cable):
    """Once cut it keeps its port, or a dead instance could reach whatever listened there next."""

    _cut = False

    def cut(self):
        self._cut = True
        with self._lock:
            for end in self._open:
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def _connect(self, caller):
        if self._cut:
            caller.close()
        else:
            super()._connect(caller)


class SimulatedInstance:
    """It has clients and connections of its own. Killing it cuts them all, so its threads can do nothing more."""

    death = "kill: an instance cut off in mid-flight"

    def __init__(self, local, urls, seed, app=send_app):
        """`urls` has the providers' addresses, by their names in the configuration."""
        config, self.dead = local.cloud.config, False
        targets = {name: getattr(config, name) for name in ("firestore_emulator_host", "tasks_emulator_host")} | urls
        self._cords, hosts = [], {}
        for name, target in targets.items():
            scheme, slashes, host = target.rpartition("//")
            self._cords.append(_Cord(host))
            hosts[name] = scheme + slashes + self._cords[-1].start()
        self._cloud = connect(config.model_copy(update=hosts), clock=local.clock, random=Random(seed))
        self._app = app(self._cloud)

    def handle(self, task):
        status = self._app.test_client().post("/", data=task.body, headers=dict(task.headers)).status_code
        return NO_ANSWER if self.dead else status

    def post_and_die(self, path, body, headers, after_seconds):
        """Returns whether it died before it could answer."""
        with ThreadPoolExecutor(1) as pool:
            call = pool.submit(self._app.test_client().post, path, json=body, headers=headers)
            cut_short = not wait([call], after_seconds).done
            self.close()
        return cut_short

    def kill(self):
        self.dead = True
        for cord in self._cords:
            cord.cut()
        self._cloud.senders.close()

    def close(self):
        self.kill()
        for cord in self._cords:
            cord.stop()


class RealInstance:
    """A process under functions-framework. Starting one costs as much as a hundred simulated ones."""

    death = "kill: a process, by kill -9"

    def __init__(self, local, urls, folder):
        environment = local.environment() | {PREFIX + name.upper(): url for name, url in urls.items()}
        self.dead, self._process = False, FunctionProcess("send", environment, folder / "send.log")
        try:
            self._process.ready()
        except BaseException:
            self.kill()
            raise

    def handle(self, task):
        return call_handler("POST", self._process.url, task.headers, task.body, timeout=task.deadline.total_seconds())

    def kill(self):
        self.dead = True
        self._process.kill()

    def close(self):
        if not self.dead:
            self.kill()
