"""Removes a group's features from the encoder's output with LEACE (Belrose et al. 2023)."""

import torch
from torch import Tensor, nn

from typoblind.config.batch import Batch
from typoblind.config.groups import Group


class Eraser(nn.Module):
    """Two affine maps, one for `[CLS]` and one for all other pieces, since these two are distributed differently.

    After `fit`, every value of a feature has the same mean vector, with all languages weighing alike. Then no
    linear classifier does better than a constant on the data that it was fitted on.
    """

    basis_LK: Tensor
    right_2DK: Tensor
    left_2KD: Tensor
    bias_2D: Tensor

    def __init__(self, group: Group, width: int) -> None:
        super().__init__()
        basis_LK = torch.from_numpy(group.basis())
        self.register_buffer("basis_LK", basis_LK)
        self.register_buffer("right_2DK", torch.zeros(2, width, basis_LK.shape[1]))
        self.register_buffer("left_2KD", torch.zeros(2, basis_LK.shape[1], width))
        self.register_buffer("bias_2D", torch.zeros(2, width))

    def clear(self) -> None:
        self.left_2KD.zero_()

    def fit(self, vectors_W2D: Tensor, languages_W: Tensor) -> None:
        """From each window's `[CLS]` and mean word vector. An affine map commutes with that mean."""
        from concept_erasure import LeaceEraser

        counts_L = languages_W.bincount()
        scale_L = len(languages_W) / len(counts_L) ** 0.5 / counts_L
        concept_WK = (self.basis_LK * scale_L[:, None])[languages_W]
        for site, x_WD in enumerate(vectors_W2D.double().unbind(1)):
            # The trace constraint blends in a projection that does not erase exactly.
            fitted = LeaceEraser.fit(x_WD, concept_WK, constrain_cov_trace=False, svd_tol=1e-4)
            rank = fitted.proj_left.shape[1]  # at most the encoder's width
            self.right_2DK[site, :, :rank] = fitted.proj_right.T
            self.left_2KD[site, :rank] = fitted.proj_left.T
            self.bias_2D[site] = x_WD.mean(0)

    def forward(self, x_PD: Tensor, batch: Batch) -> Tensor:
        def erased(x: Tensor, site: int) -> Tensor:
            return x - (x - self.bias_2D[site]) @ self.right_2DK[site] @ self.left_2KD[site]

        return erased(x_PD, 1).index_copy(0, batch.firsts_W, erased(x_PD.index_select(0, batch.firsts_W), 0))
