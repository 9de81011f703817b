"""The whole model: encoder, sluice and task head, with typology heads beside the sluice."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from typoblind.config.batch import Batch
from typoblind.config.groups import Group
from typoblind.config.runs import Run, stream
from typoblind.config.settings import Adversary, Model
from typoblind.model.dropout import dropout
from typoblind.model.encoder import Encoder, Pretrained
from typoblind.model.eraser import Eraser
from typoblind.model.products import lay_out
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


@dataclass(frozen=True)
class Design:
    """What of a run decides its network."""

    model: Model
    seed: int = 0
    adversary: Adversary = field(default_factory=Adversary)
    headed: Group | None = None
    erased: Group | None = None

    @staticmethod
    def of(run: Run) -> "Design":
        groups = (run.group, None) if run.condition.has_heads else (None, run.group)
        return Design(run.model, run.seed, run.adversary, *groups)


class Network(nn.Module):
    def __init__(
        self, pretrained: Pretrained, design: Design, *, pieces: Tensor, languages: int, labels: int, bf16: bool
    ) -> None:
        """`pieces` are the distinct word pieces of the training data, in order."""
        super().__init__()
        self.bf16, self.languages, model = bf16, languages, design.model
        self.reads_mean = design.adversary.reads == "mean"
        self.encoder = Encoder(pretrained, pieces, model.dropout)
        if model.frozen:
            self.encoder.freeze(None if model.frozen == "all" else model.frozen)
        widths = [self.encoder.width, *[model.width] * model.sluice_layers]
        torch.manual_seed(stream(design.seed, "sluice"))
        self.sluices = [Sluice(languages, inputs, model.width, model.alpha) for inputs in widths[:-1]]
        for number, sluice in enumerate(self.sluices):
            self.add_module(f"sluice{number or ''}", sluice)
        torch.manual_seed(stream(design.seed, "head"))
        self.head = nn.Linear(widths[-1], labels)
        torch.manual_seed(stream(design.seed, "typology"))
        mlp = design.adversary.head == "mlp"
        self.typology = TypologyHeads(design.headed, widths[0], mlp=mlp) if design.headed else None
        self.eraser = Eraser(design.erased, widths[0]) if design.erased else None

    def load_kept(self, kept: dict[str, Tensor]) -> None:
        """Whichever rows of the embeddings they had as parameters."""
        state = dict(kept)
        self.encoder.embeddings.adopt(*(state.pop(f"encoder.embeddings.{name}") for name in ("row_of", "words")))
        self.load_state_dict(self.state_dict() | state)

    def go_on_from(self, stage: dict[str, Tensor]) -> None:
        """Takes an English stage's weights. Its one language's layers are copied to every language."""
        state = {name: value for name, value in stage.items() if not name.endswith(".alpha")}
        self.load_kept(state | {n: torch.cat([v] * self.languages) for n, v in state.items() if n.startswith("sluice")})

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

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """No dropout and no gradients. The weights are converted once, however many of these are nested."""
        training, laid_out = self.training, self.encoder.laid_out
        with torch.no_grad(), self.halved():
            self.eval().encoder.laid_out = laid_out or lay_out(self.encoder.layers.parameters())
            try:
                yield
            finally:
                self.train(training).encoder.laid_out = laid_out

    def read(self, batch: Batch, lenders_L: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The encoder's output for each piece, less what is erased, and the logits of each target."""
        bf16 = torch.autocast(batch.pieces_P.device.type, torch.bfloat16, enabled=self.bf16)
        with bf16:
            x_PD = self.encoder(batch)
        if self.eraser:
            x_PD = self.eraser(x_PD, batch)
        with bf16:
            x_TD = dropout(x_PD.index_select(0, batch.reads_T), self.encoder.rate if self.training else 0.0)
            for sluice in self.sluices:
                x_TD = sluice(x_TD, batch.languages_W[batch.windows_T], lenders_L)
        return x_PD, self.head(x_TD)

    def forward(self, batch: Batch, targets: int, windows_L: Tensor, scale: float) -> Losses:
        """`targets` and `windows_L` count the batch over all workers; `scale` is ±λ."""
        x_PD, logits_TC = self.read(batch)
        task = functional.cross_entropy(logits_TC, batch.labels_T, reduction="sum") / targets
        if self.typology is None:
            return Losses(task, task.new_zeros(()), task.new_zeros(()))
        x_WD = mean_words(x_PD, batch) if self.reads_mean else x_PD.index_select(0, batch.firsts_W)
        return Losses(task, *self.typology(ScaleGradient.apply(x_WD, scale), batch.languages_W, windows_L))
