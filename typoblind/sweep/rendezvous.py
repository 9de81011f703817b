"""Lets one machine's workers meet through a file, since torch's TCP store listens on every interface."""

import uuid
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import ray
from ray.train.backend import Backend
from ray.train.torch import TorchConfig
from torch import distributed


@dataclass
class FileStoreConfig(TorchConfig):  # type: ignore[misc]
    folder: str = ""

    @property
    def backend_cls(self) -> type[Backend]:
        return _FileStoreBackend


class _FileStoreBackend(Backend):  # type: ignore[misc]
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: FileStoreConfig) -> None:
        workers = len(worker_group)
        if workers > 1:
            path = str(Path(backend_config.folder) / f"store-{uuid.uuid4().hex}")  # a restart needs a new one
            ray.get(
                [
                    worker_group.execute_single_async(rank, _join, backend_config, path, rank, workers)
                    for rank in range(workers)
                ]
            )


def _join(config: FileStoreConfig, path: str, rank: int, workers: int) -> None:
    distributed.init_process_group(
        config.backend,
        store=distributed.FileStore(path, workers),  # type: ignore[attr-defined]
        rank=rank,
        world_size=workers,
        timeout=timedelta(seconds=config.timeout_s),
    )
