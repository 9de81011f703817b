"""Fused AdamW with its schedule, and clipping at no extra pass over the gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from typoblind.config.settings import Training
from typoblind.model.network import Network


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """Rises and falls linearly, and is above zero at both ends so that no step is wasted."""
    rising = int(warmup * steps)
    return min((step + 1) / (rising + 1), (steps - step) / max(steps - rising, 1))


class Optimiser:
    """Each part is clipped alone, so an adversary's large gradient does not shrink the task head's step."""

    def __init__(self, network: Network, settings: Training, steps: int) -> None:
        self._settings = settings
        self._steps = steps
        encoder, sluice = network.encoder, network.sluice
        parts = [
            [
                self._group(encoder.embeddings.parameters(), settings.lr),
                *self._decayed(encoder.layers.parameters(), settings.lr),
            ],
            [
                self._group([sluice.alpha], settings.alpha_lr),
                *self._decayed([sluice.weight, sluice.bias, *network.head.parameters()], settings.head_lr),
            ],
        ]
        if network.typology:
            parts.append(self._decayed(network.typology.parameters(), settings.typology_lr))
        self._parts: list[Any] = [torch.optim.AdamW(groups, fused=True) for groups in parts]

    @staticmethod
    def _group(parameters: Iterable[Tensor], rate: float, decay: float = 0.0) -> dict[str, Any]:
        return {"params": [p for p in parameters if p.requires_grad], "peak": rate, "weight_decay": decay}

    def _decayed(self, parameters: Iterable[Tensor], rate: float) -> list[dict[str, Any]]:
        parameters = list(parameters)
        return [
            self._group((p for p in parameters if p.ndim > 1), rate, self._settings.weight_decay),
            self._group((p for p in parameters if p.ndim == 1), rate),
        ]

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}/{parameter}/{name}": tensor
            for number, part in enumerate(self._parts)
            for parameter, tensors in part.state_dict()["state"].items()
            for name, tensor in tensors.items()
        }

    def load(self, state: dict[str, Tensor]) -> None:
        loaded = [part.state_dict() for part in self._parts]
        for key, tensor in state.items():
            number, parameter, name = key.split("/")
            loaded[int(number)]["state"].setdefault(int(parameter), {})[name] = tensor.clone()
        for part, own in zip(self._parts, loaded, strict=True):
            part.load_state_dict(own)

    def step(self, step: int) -> None:
        factor = rate_factor(step, self._steps, self._settings.warmup)
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = group["peak"] * factor
            norm = torch.nn.utils.get_total_norm([p.grad for g in part.param_groups for p in g["params"]])
            # The fused kernel divides gradients by `grad_scale`, which is how GradScaler drives it.
            part.grad_scale = (norm / self._settings.clip).clamp(min=1.0)
            part.step()
            part.zero_grad()
