"""A layer's matrix products, with a faster path for evaluation on a CPU."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

LaidOut = Mapping[Tensor, Tensor]
"""Matrices, each with a copy in the order that oneDNN reads. An ordinary product makes that copy anew every time."""


def lay_out(parameters: Iterable[Tensor]) -> LaidOut:
    """Those that are bf16 matrices on a CPU. The copies take no gradients and follow no later step."""
    matrices = [p for p in parameters if p.is_cpu and p.dtype == torch.bfloat16]
    if not (matrices and torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        return {}
    return {matrix: torch.ops.mkldnn._reorder_linear_weight(matrix.detach()) for matrix in matrices}


def product(x: Tensor, weight: Tensor, bias: Tensor, laid_out: LaidOut, *, gelu: bool = False) -> Tensor:
    if not laid_out:
        y = functional.linear(x, weight, bias)
        return functional.gelu(y) if gelu else y
    then: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")
    fused: Tensor = torch.ops.mkldnn._linear_pointwise(x.bfloat16(), laid_out[weight], bias.bfloat16(), *then)
    return fused
