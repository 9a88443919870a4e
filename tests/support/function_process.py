"""One of the three functions in a process of its own, under the real functions-framework command."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import requests

from tests.support.product import until

FUNCTIONS = Path(__file__).parents[2] / "functions"
AS_DEPLOYED = {"send": {"MALLOC_MMAP_THRESHOLD_": "131072"}}  # By infra/functions.tf.


class FunctionProcess:
    def __init__(self, target, environment, log, *, source=FUNCTIONS, python=sys.executable):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self._log = f"http://127.0.0.1:{port}", log
        command = [Path(python).with_name("functions-framework"), "--target", target]
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                [*command, "--host", "127.0.0.1", "--port", str(port)],
                cwd=source,
                env={"PATH": os.environ["PATH"], "THREADS": "16", **AS_DEPLOYED.get(target, {}), **environment},
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def ready(self):
        def answers():
            assert self.process.poll() is None, self._log.read_text()
            with contextlib.suppress(requests.ConnectionError), requests.Session() as session:
                session.trust_env = False
                return session.get(f"{self.url}/robots.txt", timeout=60) is not None  # The framework answers this.

        until(answers)
        return self

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()

    def cpu_seconds(self):
        """Linux only, as is `peak_megabytes`."""
        stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in self._pids())
        return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self):
        """Of gunicorn's worker, which is the one that sends."""
        status = Path(f"/proc/{self._pids()[-1]}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def _pids(self):
        pid = self.process.pid
        stats = {}
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                stats[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
        return [pid, *(child for child, fields in stats.items() if int(fields[1]) == pid)]
