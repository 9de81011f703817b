"""Dropout whose masks cost little on a CPU."""

import torch
from torch import Tensor
from torch.nn import functional

_LEVELS = 2**16


def dropout(x: Tensor, rate: float) -> Tensor:
    """On a CPU one 64-bit draw decides four elements, where torch's own makes a draw for each."""
    if not rate:
        return x
    if x.is_cuda or torch.compiler.is_compiling():
        return functional.dropout(x, rate)
    dropped = round(rate * _LEVELS)
    bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
    keep = bits.view(torch.int16)[: x.numel()].view(x.shape) >= dropped - _LEVELS // 2
    # Scaling apart from masking: 1/0.9 held in a bf16 mask would be 0.16% short.
    return (x * keep.view(torch.uint8).to(x.dtype)).mul_(_LEVELS / (_LEVELS - dropped))
