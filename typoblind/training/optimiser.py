"""Fused AdamW with its schedule, and clipping at no extra pass over the gradients."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

from typoblind.config.settings import Training
from typoblind.model.network import Network

_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}
_MOMENTS = ("exp_avg", "exp_avg_sq", "step")


def rate_factor(step: int, steps: int, warmup: float) -> float:
    """Rises and falls linearly, and is above zero at both ends so that no step is wasted."""
    rising = int(warmup * steps)
    return min((step + 1) / (rising + 1), (steps - step) / max(steps - rising, 1))


@dataclass(frozen=True)
class _Group:
    parameters: list[Tensor]
    rate: float
    decay: float = 0.0


class Optimiser:
    """Each part is clipped alone, so an adversary's large gradient does not shrink the task head's step.

    `exact` holds the fp32 values of the parameters that the network keeps in bf16. Steps are taken on those.
    """

    def __init__(self, network: Network, exact: Mapping[Tensor, Tensor], settings: Training, steps: int) -> None:
        self.exact, self._settings, self._steps = exact, settings, steps
        encoder, sluices = network.encoder, network.sluices
        layers = [parameter for sluice in sluices for parameter in (sluice.weight, sluice.bias)]
        self._parts = [
            [
                _Group(_trained(encoder.embeddings.parameters()), settings.lr),
                *self._decayed(encoder.layers.parameters(), settings.lr),
            ],
            [
                _Group(_trained(sluice.alpha for sluice in sluices), settings.alpha_lr),
                *self._decayed([*layers, *network.head.parameters()], settings.head_lr),
            ],
        ]
        if network.typology:
            self._parts.append(self._decayed(network.typology.parameters(), settings.typology_lr))
        self._moments = {
            p: [torch.zeros(shape, device=p.device) for shape in (p.shape, p.shape, ())]
            for part in self._parts
            for p in _of(part)
        }

    def _decayed(self, parameters: Iterable[Tensor], rate: float) -> list[_Group]:
        trained = _trained(parameters)
        return [
            _Group([p for p in trained if p.ndim > 1], rate, self._settings.weight_decay),
            _Group([p for p in trained if p.ndim == 1], rate),
        ]

    def state(self) -> dict[str, Tensor]:
        """The tensors themselves, to be saved or filled."""
        return {
            f"{number}/{place}/{name}": tensor
            for number, part in enumerate(self._parts)
            for place, parameter in enumerate(_of(part))
            for name, tensor in zip(_MOMENTS, self._moments[parameter], strict=True)
        }

    @torch.no_grad()
    def step(self, step: int) -> None:
        factor = rate_factor(step, self._steps, self._settings.warmup)
        for part in filter(_of, self._parts):
            shrink = (_norm(_gradients(_of(part))) / self._settings.clip).clamp(min=1.0)
            for group in part:
                for parameters in self._chunks(group.parameters):
                    self._update(parameters, group.rate * factor, group.decay, shrink)

    def _chunks(self, parameters: list[Tensor]) -> list[list[Tensor]]:
        """On a CPU one bf16 matrix at a time, so that its fp32 gradient never leaves the cache."""
        if any(p in self.exact and p.is_cpu for p in parameters):
            return [[parameter] for parameter in parameters]
        return [parameters] if parameters else []

    def _update(self, parameters: list[Tensor], rate: float, decay: float, shrink: Tensor) -> None:
        values = [self.exact.get(p, p) for p in parameters]
        means, squares, steps = map(list, zip(*(self._moments[p] for p in parameters), strict=True))
        gradients = _gradients(parameters)
        if halved := parameters[0] in self.exact:
            gradients, rounded = [torch.empty_like(value) for value in values], gradients
            torch._foreach_copy_(gradients, rounded)
        # The fused kernel divides gradients by `grad_scale`, which is how GradScaler drives it.
        adamw(
            values,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            grad_scale=shrink,
            **_ADAM,
            lr=rate,
            weight_decay=decay,
        )
        if halved:
            torch._foreach_copy_(parameters, values)
        for parameter in parameters:
            parameter.grad = None


def _trained(parameters: Iterable[Tensor]) -> list[Tensor]:
    return [parameter for parameter in parameters if parameter.requires_grad]


def _of(part: list[_Group]) -> list[Tensor]:
    return [parameter for group in part for parameter in group.parameters]


def _gradients(parameters: list[Tensor]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]


def _norm(gradients: list[Tensor]) -> Tensor:
    norm: Tensor = torch.stack(torch._foreach_norm(gradients, dtype=torch.float32)).norm()
    return norm
