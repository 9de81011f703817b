"""The whole model: encoder, sluice and task head, with typology heads beside the sluice."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from typoblind.config.batch import Batch
from typoblind.config.runs import Run, stream
from typoblind.model.dropout import dropout
from typoblind.model.encoder import Encoder, Pretrained
from typoblind.model.eraser import Eraser
from typoblind.model.sluice import Sluice
from typoblind.model.typology import ScaleGradient, TypologyHeads


class Losses(NamedTuple):
    """One worker's share of the batch's means."""

    task: Tensor
    typology: Tensor
    typology_accuracy: Tensor


def mean_words(x_PD: Tensor, batch: Batch) -> Tensor:
    sums_WD = x_PD.new_zeros(len(batch.firsts_W), x_PD.shape[1])
    sums_WD = sums_WD.index_add(0, batch.windows_N, x_PD.index_select(0, batch.words_N))
    # Not `bincount`, which waits for the device to learn its result's size.
    counts_W = x_PD.new_zeros(len(sums_WD)).index_add(0, batch.windows_N, x_PD.new_ones(len(batch.windows_N)))
    return sums_WD / counts_W[:, None]


class Network(nn.Module):
    def __init__(
        self, pretrained: Pretrained, run: Run, *, pieces: Tensor, languages: int, labels: int, bf16: bool
    ) -> None:
        """`pieces` are the distinct word pieces of the training data, in order."""
        super().__init__()
        self.bf16 = bf16
        self.reads_mean = run.adversary.reads == "mean"
        self.encoder = Encoder(pretrained, pieces, run.model.dropout)
        width, heads = self.encoder.width, run.condition.has_heads
        torch.manual_seed(stream(run.seed, "sluice"))
        self.sluice = Sluice(languages, width, run.model.width)
        torch.manual_seed(stream(run.seed, "head"))
        self.head = nn.Linear(run.model.width, labels)
        torch.manual_seed(stream(run.seed, "typology"))
        mlp = run.adversary.head == "mlp"
        self.typology = TypologyHeads(run.group, width, mlp=mlp) if run.group and heads else None
        self.eraser = Eraser(run.group, width) if run.group and not heads else None

    def go_on_from(self, stage: dict[str, Tensor]) -> None:
        """Takes an English stage's weights. Its one language layer is copied to every language."""
        state = dict(stage)
        self.encoder.embeddings.adopt(*(state.pop(f"encoder.embeddings.{name}") for name in ("row_of", "words")))
        languages = len(self.sluice.alpha)
        state["sluice.weight"] = state["sluice.weight"].repeat(languages, 1)
        state["sluice.bias"] = state["sluice.bias"].repeat(languages)
        del state["sluice.alpha"]
        self.load_state_dict(self.state_dict() | state)

    @contextmanager
    def halved(self) -> Iterator[dict[Tensor, Tensor]]:
        """Under bf16 the layers' matrices are kept in bf16 meanwhile, where autocast would convert them at each use.

        Gives their fp32 values, which they take again at the end.
        """
        matrices = [
            p for p in self.encoder.layers.parameters() if self.bf16 and p.ndim > 1 and p.dtype == torch.float32
        ]
        exact: dict[Tensor, Tensor] = {matrix: matrix.data for matrix in matrices}
        for matrix in matrices:
            matrix.data = matrix.data.bfloat16()
        try:
            yield exact
        finally:
            for matrix in matrices:
                matrix.grad, matrix.data = None, exact[matrix]

    def read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The encoder's output for each piece, less what is erased, and the logits of each target."""
        bf16 = torch.autocast(batch.pieces_P.device.type, torch.bfloat16, enabled=self.bf16)
        with bf16:
            x_PD = self.encoder(batch)
        if self.eraser:
            x_PD = self.eraser(x_PD, batch)
        with bf16:
            x_TD = dropout(x_PD.index_select(0, batch.reads_T), self.encoder.rate if self.training else 0.0)
            mixed_TH = self.sluice(x_TD, batch.languages_W[batch.windows_T])
        return x_PD, self.head(mixed_TH)

    def forward(self, batch: Batch, targets: int, windows_L: Tensor, scale: float) -> Losses:
        """`targets` and `windows_L` count the batch over all workers; `scale` is ±λ."""
        x_PD, logits_TC = self.read(batch)
        task = functional.cross_entropy(logits_TC, batch.labels_T, reduction="sum") / targets
        if self.typology is None:
            return Losses(task, task.new_zeros(()), task.new_zeros(()))
        x_WD = mean_words(x_PD, batch) if self.reads_mean else x_PD.index_select(0, batch.firsts_W)
        return Losses(task, *self.typology(ScaleGradient.apply(x_WD, scale), batch.languages_W, windows_L))
