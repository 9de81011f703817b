"""Typology heads, and the gradient reversal in front of them."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from typoblind.config.groups import Group
from typoblind.config.runs import Run

_HIDDEN = 256


class ScaleGradient(torch.autograd.Function):
    """The identity going forward; multiplies the gradient by `scale` going back."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, scale: float) -> Tensor:
        ctx.scale = scale
        return x.view_as(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * ctx.scale, None


def gradient_scale(run: Run, progress: float) -> float:
    """+λ to predict; −λ to blind, by default ramped up over training as Ganin and Lempitsky (2015) do."""
    strength = run.strength or 0.0
    if not run.condition.reverses:
        return strength
    return -strength * (2 / (1 + math.exp(-10 * progress)) - 1 if run.adversary.schedule == "ramp" else 1)


class TypologyHeads(nn.Module):
    """One linear layer a feature, all held in one matrix."""

    values_LF: Tensor
    absent_FV: Tensor

    def __init__(self, group: Group, inputs: int, *, mlp: bool = False) -> None:
        super().__init__()
        values_LF = torch.tensor(group.values)
        self.register_buffer("values_LF", values_LF)
        self.register_buffer("absent_FV", torch.arange(int(values_LF.max()) + 1) > values_LF.amax(0)[:, None])
        self.hidden = nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.GELU()) if mlp else nn.Identity()
        self.linear = nn.Linear(_HIDDEN if mlp else inputs, self.absent_FV.numel())

    def forward(self, x_WD: Tensor, languages_W: Tensor, windows_L: Tensor) -> tuple[Tensor, Tensor]:
        """Cross-entropy and accuracy: means over each feature's annotated windows, then over features.

        `windows_L` counts the whole batch, so the results of all workers add up to these means.
        """
        logits_WFV = self.linear(self.hidden(x_WD)).view(-1, *self.absent_FV.shape)
        logits_WFV = logits_WFV.masked_fill(self.absent_FV, -torch.inf)
        values_WF = self.values_LF[languages_W]
        annotated_F = (windows_L[:, None] * (self.values_LF >= 0)).sum(0)
        weights_WF = (values_WF >= 0) / (annotated_F * (annotated_F > 0).sum()).clamp(min=1)
        losses_WF = -logits_WFV.log_softmax(-1).gather(-1, values_WF.clamp(min=0)[..., None])[..., 0]
        right_WF = logits_WFV.argmax(-1) == values_WF
        return (weights_WF * losses_WF).sum(), (weights_WF * right_WF).sum()
