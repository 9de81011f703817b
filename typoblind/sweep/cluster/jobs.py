"""Runs typoblind's commands on a cluster's head, as Ray jobs that bring the code with them."""

import logging
import os
import re
import shlex
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from typoblind.config.errors import UserError
from typoblind.sweep.cluster.launcher import HeadDownError

if TYPE_CHECKING:
    from typoblind.sweep.order import Order

PART_BYTES = 64 * 2**20
"""Ray Jobs takes at most 100 MiB in one upload."""
_RECORD = "typoblind.record"
_RAYS_OWN = re.compile(r".*Runtime env is setting up\.|Running entrypoint for job .*")


class Head:
    def __init__(self, address: str) -> None:
        if not address.startswith(("http://", "https://")):
            raise UserError(f"--address {address}: name the cluster's dashboard, such as http://127.0.0.1:8265")
        for override in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):  # the client would put these before `address`
            os.environ.pop(override, None)

        from ray.job_submission import JobSubmissionClient

        for noisy in ("ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
            logging.getLogger(noisy).disabled = True
        self._address = address
        with self._asking():
            self._client = JobSubmissionClient(address)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        from ray.exceptions import AuthenticationError

        try:
            yield
        except AuthenticationError:
            raise UserError(
                "the cluster refuses this machine's token; copy ~/.ray/auth_token from where it was started"
            ) from None
        except OSError as error:
            raise HeadDownError(f"no Ray answers at {self._address} ({type(error).__name__}); is it up?") from None

    def _start(self, command: str, files: dict[str, object], record: str = "") -> str:
        environment = {"RAY_JOB_STOP_WAIT_TIME_S": "60"}
        with self._asking():
            return str(
                self._client.submit_job(
                    entrypoint=command,
                    runtime_env={**files, "env_vars": environment},
                    metadata={_RECORD: record},
                )
            )

    def start(self, arguments: Sequence[str], record: str = "") -> str:
        """Returns the job's id."""
        package = Path(__file__).parents[2]
        with tempfile.TemporaryDirectory() as folder:  # apart from any .gitignore, which Ray would obey
            unneeded = shutil.ignore_patterns("__pycache__", "examples")  # a checkout's sweeps/ may hold corpora
            copy = shutil.copytree(package, Path(folder) / package.name, ignore=unneeded)
            # Not as the working directory: each node unpacks that anew, under the feet of any that share its disk.
            command = shlex.join(["exec", "python", "-Pum", package.name, *arguments])
            return self._start(command, {"py_modules": [str(copy)]}, record)

    def submit(self, order: "Order", out: str) -> str:
        """The order goes to the head in parts, each a small job of its own."""
        inbox = f"~/.cache/typoblind/orders/{uuid.uuid4().hex}"
        with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as folder:
            order.pack(archive := Path(scratch) / "order.tar.gz")
            with archive.open("rb") as file:
                while part := file.read(PART_BYTES):
                    (Path(folder) / "part").write_bytes(part)
                    command, said = f"mkdir -p {inbox} && cat part >> {inbox}/{archive.name}", [""]
                    job = self._start(command, {"working_dir": folder})
                    if self.follow(job, said.append):
                        raise UserError(f"the sweep's data did not reach the head: {said[-1]}")
        return self.start(["receive", f"{inbox}/{archive.name}", f"--out={out}"], f"{out}/{order.manifest.name}")

    def follow(self, job: str, say: Callable[[str], None]) -> int:
        """Passes on the job's output until it ends, and returns its exit status."""
        said, pause = 0, 0.2
        while True:
            with self._asking():
                info = self._client.get_job_info(job)
                *lines, _ = self._client.get_job_logs(job).split("\n")
            for line in lines[said:]:
                if not _RAYS_OWN.fullmatch(line):
                    say(line)
            said = max(said, len(lines))
            if info.status.is_terminal():
                if info.status == "SUCCEEDED":
                    return 0
                if info.driver_exit_code is None or info.driver_exit_code < 0:  # so it could not say why itself
                    say(f"The job has ended: {(info.message or '').partition(', last available logs')[0]}")
                return max(int(info.driver_exit_code or 1), 1)
            time.sleep(pause := min(1.2 * pause, 3))

    def latest(self, location: str) -> str:
        """The sweep's job, or the last job of any sweep under `location`. One that still runs comes first."""
        with self._asking():
            jobs = [
                j for j in self._client.list_jobs() if f"{(j.metadata or {}).get(_RECORD)}/".startswith(f"{location}/")
            ]
        if not jobs:
            raise UserError(f"{location}: nothing was submitted to this cluster for it")
        return str(max(jobs, key=lambda job: (not job.status.is_terminal(), job.start_time)).submission_id)
