"""A cluster that `ray up` started from a file: where its results go, and SSH to its head."""

import shlex
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from typoblind.config.errors import UserError
from typoblind.config.files import cache_folder, fingerprint
from typoblind.config.ports import LOOPBACK, answers
from typoblind.config.reading import read_text
from typoblind.config.sweepfile import parse_yaml

JOBS_PORT = 8265
MLFLOW_PORT = 5000
_RESULTS = "typoblind_results"
_VANISHED = 24
"""From rsync, when a running sweep has replaced a file."""


class HeadDownError(UserError):
    pass


class Cluster:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._config: Any = parse_yaml(read_text(path), str(path))
        try:
            self.results = str(self._config["provider"][_RESULTS]).rstrip("/")
        except (KeyError, TypeError):
            raise UserError(f"{path}: no {_RESULTS} under `provider`; start from `typoblind init`") from None
        if "CHANGE-ME" in self.results:
            raise UserError(f"{path}: {_RESULTS} is still {self.results}; name your own")

    @cached_property
    def _ssh(self) -> list[str]:
        """The command, up to its options for one use. The host comes last."""
        provider, auth = self._config["provider"], self._config["auth"]
        if provider["type"] == "local":
            head = provider.get("external_head_ip") or provider["head_ip"]
        else:
            from ray.autoscaler import sdk

            try:
                head = sdk.get_head_node_ip(self._config)
            except Exception as error:  # each cloud's client has errors of its own
                raise HeadDownError(f"{self._path}: found no head ({error}); start it with `ray up`") from None
            auth = sdk.bootstrap_config(self._config)["auth"]  # with the key that `ray up` made
        cache_folder().mkdir(parents=True, exist_ok=True)
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": 15,
            "ServerAliveInterval": 15,
            "ExitOnForwardFailure": "yes",
            "ControlPath": "none",
            "LogLevel": "ERROR",
            "StrictHostKeyChecking": "accept-new",
            "UserKnownHostsFile": f'"{cache_folder() / "known_hosts"}"',
            "ProxyCommand": auth.get("ssh_proxy_command"),
        }
        key = ["-i", str(Path(auth["ssh_private_key"]).expanduser())] if "ssh_private_key" in auth else []
        settings = (f"-o{name}={value}" for name, value in options.items() if value)
        return ["ssh", *key, *settings, f"ssh://{auth['ssh_user']}@{head}"]

    @contextmanager
    def tunnel(self, remote: int, local: int = 0) -> Iterator[tuple[str, "subprocess.Popen[str]"]]:
        """A port of the head's loopback on this machine's. It ends with this process, which holds its input open."""
        if not local:
            with socket.create_server((LOOPBACK, 0)) as free:
                local = free.getsockname()[1]
        elif answers(local):
            raise UserError(f"port {local} is in use; choose another with --port")
        *ssh, host = self._ssh
        command = [*ssh, "-L", f"{LOOPBACK}:{local}:{LOOPBACK}:{remote}", host, "cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                while not answers(local):
                    if process.poll() is not None:
                        cause = process.communicate()[1].strip()
                        raise HeadDownError(f"{self._path}: no SSH to the head ({cause}); start it with `ray up`")
                    time.sleep(0.1)
                yield f"http://{LOOPBACK}:{local}", process
            finally:
                process.terminate()

    def fetch(self, remote: str) -> Path:
        """A copy of results that the head has on a disk, without their weights."""
        *ssh, host = self._ssh
        source = f"{host.removeprefix('ssh://')}:{remote}/"
        local = cache_folder() / "clusters" / fingerprint(source) / Path(remote).name
        local.mkdir(parents=True, exist_ok=True)
        left_out = (f"--exclude={name}" for name in ("work/", "checkpoints/", "weights.safetensors", "mlflow*"))
        command = ["rsync", "-as", "--delete", *left_out, "-e", shlex.join(ssh), source, str(local)]
        if subprocess.run(command, check=False).returncode not in {0, _VANISHED}:
            raise UserError(f"{remote}: could not be copied from the head")
        return local
