"""A run's one checkpoint, from which it goes on as if it had not been stopped."""

import json
import time
from contextlib import suppress

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from typoblind.model.network import Network
from typoblind.results.record import Record
from typoblind.results.schema import FORMAT, Attempts
from typoblind.training.hardware import Hardware
from typoblind.training.optimiser import Optimiser

Curves = dict[str, list[float]]
_LOOK_SECONDS = 2


class StoppedError(Exception):
    """The sweep was asked to stop, and the run has left a checkpoint."""


def _state(network: Network, optimiser: Optimiser) -> dict[str, Tensor]:
    weights = network.state_dict(keep_vars=True)
    state = {f"network/{name}": optimiser.exact.get(tensor, tensor).detach() for name, tensor in weights.items()}
    return state | {f"optimiser/{name}": tensor for name, tensor in optimiser.state().items()}


class Checkpoint:
    """Weights, optimiser, curves and each worker's random state. Schedule and data order follow from the step.

    All workers call each method together, and the first one writes.
    """

    def __init__(self, record: Record, run: str, hardware: Hardware) -> None:
        self._place, self._work, self._run, self._hardware = record.checkpoint(run), record.work, run, hardware
        self._written = self._looked = time.monotonic()
        # A run's record names one set-up, so under another it starts over.
        self._setup = json.dumps([FORMAT, hardware.device.type, hardware.bf16, hardware.workers, hardware.accumulate])
        self._random = torch.cuda if hardware.device.type == "cuda" else torch

    def restore(self, network: Network, optimiser: Optimiser) -> Curves:
        """The curves so far, whose length is the step to go on from. Empty if there is nothing to restore."""
        about: dict[str, str] = {}
        with (
            suppress(FileNotFoundError, NotADirectoryError, SafetensorError),
            self._place.fetched() as path,
            safe_open(path, "pt") as file,
        ):
            about, tensors = file.metadata(), {name: file.get_tensor(name) for name in file.offset_keys()}
        if not all(self._hardware.gather(about.get("setup") == self._setup)):
            return {}
        for name, tensor in _state(network, optimiser).items():
            tensor.copy_(tensors[name])
        for parameter, value in optimiser.exact.items():
            parameter.detach().copy_(value)
        self._random.set_rng_state(tensors[f"random/{self._hardware.rank}"].clone())
        curves: Curves = json.loads(about["curves"])
        print(f"Going on from step {len(curves['loss'])} of {self._place}")
        return curves

    def save_if_due(self, network: Network, optimiser: Optimiser, curves: Curves) -> None:
        due = time.monotonic() - self._written >= self._hardware.checkpoint_seconds
        due, stopping = self._hardware.gather((due, self._hardware.rank == 0 and self._is_stopping()))[0]
        if not (due or stopping):
            return
        tensors = {f"random/{n}": state for n, state in enumerate(self._hardware.gather(self._random.get_rng_state()))}
        if self._hardware.rank == 0:
            tensors |= {name: tensor.cpu() for name, tensor in _state(network, optimiser).items()}
            try:
                with self._place.drafted() as path:
                    save_file(tensors, path, {"setup": self._setup, "curves": json.dumps(curves)})
                self._work.write_attempts(self._run, Attempts())
            except (OSError, SafetensorError) as error:  # a full disk may still have room for the run's result
                print(f"No checkpoint was written: {error}")
        self._written = time.monotonic()
        if stopping:
            raise StoppedError

    def _is_stopping(self) -> bool:
        if time.monotonic() - self._looked >= _LOOK_SECONDS:
            self._looked = time.monotonic()
            with suppress(OSError):
                return self._work.is_stopping()
        return False
