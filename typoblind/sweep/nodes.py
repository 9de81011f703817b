"""The machines that a connected cluster has, or can have once its autoscaler has started them."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import ray
from ruamel.yaml import YAML

from typoblind.config.settings import Resources

Node = dict[str, float]
HEAD = "node:__internal_head__"
_JOINING_SECONDS = 180
_OPTION = "--autoscaling-config="


def alive() -> list[Node]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def at_most(asked: Resources) -> list[Node]:
    if config := _autoscaler_config():
        return _of_autoscaler(config)
    if "RAY_CLUSTER_NAME" in os.environ and asked.trials:  # KubeRay shows a pod nothing of its limits
        return [{"CPU": asked.cpus or 1, "GPU": asked.gpu is not False}] * (asked.trials * asked.workers)
    return alive()


def _autoscaler_config() -> Any:
    """Ray has no call for it, but the autoscaler runs on the head with the file's path as an argument."""
    for process in psutil.process_iter(["cmdline"]):
        arguments = process.info["cmdline"] or ()
        if f"--gcs-address={ray.get_runtime_context().gcs_address}" in arguments:
            for path in (argument.removeprefix(_OPTION) for argument in arguments if argument.startswith(_OPTION)):
                with suppress(OSError):
                    return YAML(typ="safe").load(Path(path).expanduser())
    return None


def workers_of(config: Any) -> list[Node]:
    """The most workers that an autoscaler may start; none if it does not know what they have."""
    kinds, most = config["available_node_types"].values(), config["max_workers"]
    workers = [kind["resources"] for kind in kinds if kind["resources"] for _ in range(kind.get("max_workers", most))]
    return sorted(workers, key=lambda node: -node.get("GPU", 0))[:most]


def _of_autoscaler(config: Any) -> list[Node]:
    if workers := workers_of(config):
        return [*(node for node in alive() if HEAD in node), *workers]
    kinds = config["available_node_types"].values()
    # A lab's machines tell what they have only when they join, which is after `ray up` has returned.
    deadline = time.monotonic() + _JOINING_SECONDS
    while len(alive()) <= sum(kind.get("min_workers", 0) for kind in kinds) and time.monotonic() < deadline:
        time.sleep(1)
    return alive()
