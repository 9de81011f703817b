"""The whole model: encoder, sluice and task head, with typology heads beside the sluice."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from typoblind.config.batch import Batch
from typoblind.config.runs import Group, stream
from typoblind.config.settings import Model
from typoblind.model.dropout import dropout
from typoblind.model.encoder import Encoder, Pretrained
from typoblind.model.sluice import Sluice
from typoblind.model.typology import ScaleGradient, TypologyHeads


class Losses(NamedTuple):
    """One worker's share of the batch's means."""

    task: Tensor
    typology: Tensor
    typology_accuracy: Tensor


class Network(nn.Module):
    def __init__(
        self,
        pretrained: Pretrained,
        settings: Model,
        *,
        pieces: Tensor,
        languages: int,
        labels: int,
        group: Group | None,
        seed: int,
        bf16: bool,
    ) -> None:
        """`pieces` are the distinct word pieces of the training data."""
        super().__init__()
        self.bf16 = bf16
        self.encoder = Encoder(pretrained, pieces, settings.dropout)
        torch.manual_seed(stream(seed, "sluice"))
        self.sluice = Sluice(languages, self.encoder.width, settings.width)
        torch.manual_seed(stream(seed, "head"))
        self.head = nn.Linear(settings.width, labels)
        torch.manual_seed(stream(seed, "typology"))
        self.typology = TypologyHeads(group, self.encoder.width) if group else None

    def read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The encoder's output for each piece, and the logits of each target."""
        with torch.autocast(batch.pieces_P.device.type, torch.bfloat16, enabled=self.bf16):
            x_PD = self.encoder(batch)
            x_TD = dropout(x_PD.index_select(0, batch.reads_T), self.encoder.rate if self.training else 0.0)
            mixed_TH = self.sluice(x_TD, batch.languages_W[batch.windows_T])
        return x_PD, self.head(mixed_TH)

    def forward(self, batch: Batch, targets: int, windows_L: Tensor, scale: float) -> Losses:
        """`targets` and `windows_L` count the batch over all workers; `scale` is ±λ."""
        x_PD, logits_TC = self.read(batch)
        task = functional.cross_entropy(logits_TC, batch.labels_T, reduction="sum") / targets
        if self.typology is None:
            return Losses(task, task.new_zeros(()), task.new_zeros(()))
        first_WD = ScaleGradient.apply(x_PD.index_select(0, batch.firsts_W), scale)
        return Losses(task, *self.typology(first_WD, batch.languages_W, windows_L))
