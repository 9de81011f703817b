"""Language layers mixed by α (Ruder et al. 2019, with languages for tasks)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from typoblind.config.runs import OWN_SHARE


class Sluice(nn.Module):
    """For input x in language A, the output is the sum over languages B of α[A, B] · f_B(x).

    α is unconstrained and starts near the identity, and the layers f start as copies of one another:
    a uniform α over identical layers would never move.
    """

    def __init__(self, languages: int, inputs: int, width: int) -> None:
        super().__init__()
        layer = nn.Linear(inputs, width)
        self.weight = nn.Parameter(layer.weight.detach().repeat(languages, 1))
        self.bias = nn.Parameter(layer.bias.detach().repeat(languages))
        alpha_LL = torch.full((languages, languages), (1 - OWN_SHARE) / max(languages - 1, 1))
        alpha_LL.fill_diagonal_(OWN_SHARE if languages > 1 else 1.0)
        self.alpha = nn.Parameter(alpha_LL, requires_grad=languages > 1)  # one language has nothing to share

    def forward(self, x_TD: Tensor, languages_T: Tensor) -> Tensor:
        """A language one past the last is zero-shot, and takes the mean of α's rows."""
        outputs = functional.gelu(functional.linear(x_TD, self.weight, self.bias))
        outputs_TLH = outputs.view(len(x_TD), len(self.alpha), -1)
        alpha_TL = functional.embedding(languages_T, torch.cat([self.alpha, self.alpha.mean(0, keepdim=True)]))
        # Not a matrix product, which autocast would round to bf16, coarser than a step of α.
        return (alpha_TL[:, :, None] * outputs_TLH).sum(1)
