"""Language layers mixed by α (Ruder et al. 2019, with languages for tasks)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from typoblind.config.runs import OWN_SHARE
from typoblind.config.settings import AlphaKind

_OWN_SHARES = {"free": OWN_SHARE, "softmax": 0.5, "identity": 1.0}
_LOGIT_SCALE = 10
"""A step on a logit moves its share about a tenth as far, so this lets one `alpha_lr` serve both kinds."""


class Sluice(nn.Module):
    """For input x in language A, the output is the sum over languages B of α[A, B] · f_B(x).

    α starts near the identity, and the layers f start as copies of one another:
    a uniform α over identical layers would never move.
    """

    def __init__(self, languages: int, inputs: int, width: int, kind: AlphaKind = "free") -> None:
        super().__init__()
        layer, own = nn.Linear(inputs, width), _OWN_SHARES[kind] if languages > 1 else 1.0
        self.weight = nn.Parameter(layer.weight.detach().repeat(languages, 1))
        self.bias = nn.Parameter(layer.bias.detach().repeat(languages))
        alpha_LL = torch.full((languages, languages), (1 - own) / max(languages - 1, 1)).fill_diagonal_(own)
        self._softmax = kind == "softmax"
        self.alpha = nn.Parameter(alpha_LL.log() / _LOGIT_SCALE if self._softmax else alpha_LL, requires_grad=own < 1)

    def shares(self) -> Tensor:
        """α itself, which under softmax is not the parameter."""
        return (_LOGIT_SCALE * self.alpha).softmax(1) if self._softmax else self.alpha

    def forward(self, x_TD: Tensor, languages_T: Tensor, lenders_L: Tensor | None = None) -> Tensor:
        """A language one past the last is zero-shot, and takes the mean of α's rows, weighted by `lenders_L`."""
        outputs = functional.gelu(functional.linear(x_TD, self.weight, self.bias))
        outputs_TLH, alpha_LL = outputs.view(len(x_TD), len(self.alpha), -1), self.shares()
        borrowed_L = alpha_LL.mean(0) if lenders_L is None else (lenders_L[:, None] * alpha_LL).sum(0)
        alpha_TL = functional.embedding(languages_T, torch.cat([alpha_LL, borrowed_L[None]]))
        # Not a matrix product, which autocast would round to bf16, coarser than a step of α.
        return (alpha_TL[:, :, None] * outputs_TLH).sum(1)
