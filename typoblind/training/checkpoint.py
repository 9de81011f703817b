"""A run's one checkpoint, from which it goes on as if it had not been stopped."""

import json
import time
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from typoblind.model.network import Network
from typoblind.results.schema import FORMAT
from typoblind.training.hardware import Hardware
from typoblind.training.optimiser import Optimiser

Curves = dict[str, list[float]]


def _within(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


class Checkpoint:
    """Weights, optimiser, curves and each worker's random state. Schedule and data order follow from the step.

    All workers call each method together, and the first one writes.
    """

    def __init__(self, path: Path, seconds: float, hardware: Hardware) -> None:
        self._path, self._seconds, self._hardware = path, seconds, hardware
        self._draft = path.with_suffix(".draft")
        self._written = time.monotonic()
        # A run's record names one set-up, so under another it starts over.
        self._setup = json.dumps([FORMAT, hardware.device.type, hardware.bf16, hardware.workers, hardware.accumulate])
        self._random = torch.cuda if hardware.device.type == "cuda" else torch

    def restore(self, network: Network, optimiser: Optimiser) -> Curves:
        """The curves so far, whose length is the step to go on from. Empty if there is nothing to restore."""
        about: dict[str, str] = {}
        with suppress(OSError, SafetensorError), safe_open(self._path, "pt") as file:
            about = file.metadata()
        if not all(self._hardware.gather(about.get("setup") == self._setup)):
            return {}
        tensors = load_file(self._path)
        network.load_state_dict(_within(tensors, "network/"))
        optimiser.load(_within(tensors, "optimiser/"))
        self._random.set_rng_state(tensors[f"random/{self._hardware.rank}"].clone())
        curves: Curves = json.loads(about["curves"])
        print(f"Going on from step {len(curves['loss'])} of {self._path}")
        return curves

    def save_if_due(self, network: Network, optimiser: Optimiser, curves: Curves) -> None:
        if not self._hardware.gather(time.monotonic() - self._written >= self._seconds)[0]:
            return
        tensors = {f"random/{n}": state for n, state in enumerate(self._hardware.gather(self._random.get_rng_state()))}
        if self._hardware.rank == 0:
            for prefix, state in (("network", network.state_dict()), ("optimiser", optimiser.state())):
                tensors |= {f"{prefix}/{name}": tensor.cpu() for name, tensor in state.items()}
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                save_file(tensors, self._draft, {"setup": self._setup, "curves": json.dumps(curves)})
                self._draft.replace(self._path)
            except (OSError, SafetensorError) as error:  # a full disk may still have room for the run's result
                print(f"No checkpoint was written: {error}")
                with suppress(OSError):
                    self._draft.unlink()
        self._written = time.monotonic()
