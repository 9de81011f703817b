"""Where a run trains: its device, its precision, and the workers that share it."""

import platform
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from typing import TypeVar

import torch
from torch import Tensor, distributed

from typoblind.config.settings import Resources
from typoblind.results.schema import Environment

Item = TypeVar("Item")

ALLOCATOR = {
    # By default glibc hands a step's tensors back to the kernel, and the next step faults them in again.
    "MALLOC_TRIM_THRESHOLD_": str(2**36),
    "MALLOC_MMAP_MAX_": "0",
    # Ray Train's loop runs in a thread, whose own arena would ignore the two above for large tensors.
    "MALLOC_ARENA_MAX": "1",
    # Huge pages, where the kernel gives them on request: fewer page faults and shorter address look-ups.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    # Each batch has a shape of its own. Kernels kept for old shapes pin the heap's holes, and it grows at every step.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "32",
    "LRU_CACHE_CAPACITY": "32",
}
"""The environment that a training process should start with."""


def has_bf16(device: torch.device) -> bool:
    """In hardware: emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool
    rank: int = 0
    workers: int = 1
    accumulate: int = 1
    checkpoint_seconds: float = 60 * Resources().checkpoint_minutes
    compile: bool = False

    @staticmethod
    def of_process(device: torch.device, asked: Resources) -> "Hardware":
        bf16 = has_bf16(device) if asked.precision == "auto" else asked.precision == "bf16"
        rank, workers = (
            (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
        )
        place = Hardware(device, bf16, rank, workers, asked.accumulate, 60 * asked.checkpoint_minutes, asked.compile)
        return replace(place, bf16=all(place.gather(bf16)))

    def sum(self, tensor: Tensor) -> Tensor:
        if self.workers > 1:
            distributed.all_reduce(tensor)
        return tensor

    def gather(self, item: Item) -> list[Item]:
        items = [item] * self.workers
        if self.workers > 1:
            distributed.all_gather_object(items, item)
        return items

    def describe(self) -> Environment:
        cuda = self.device.type == "cuda"
        name = torch.cuda.get_device_name(self.device) if cuda else torch.cpu.get_capabilities().get("cpu_name")
        return Environment(
            device=str(name or platform.machine()),
            precision="bf16" if self.bf16 else "fp32",
            workers=self.workers,
            accumulate=self.accumulate,
            gpu=cuda,
            threads=torch.get_num_threads(),
            versions=_versions(),
        )


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in ("typoblind", "torch", "transformers", "tokenizers", "numpy", "ray"):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
