"""The same experiment from stock parts: the `transformers` Trainer with bf16 and fused AdamW."""

import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, Trainer, TrainerCallback, TrainingArguments

from typoblind.config.runs import Run
from typoblind.data.examples import Corpus, Examples, starts_of
from typoblind.model.files import locate
from typoblind.model.sluice import Sluice
from typoblind.model.typology import ScaleGradient, TypologyHeads
from typoblind.training.hardware import Hardware


class PaddedModel(nn.Module):
    def __init__(self, run: Run, corpus: Corpus) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(locate(run.encoder.name), add_pooling_layer=False)
        width = self.encoder.config.hidden_size
        self.dropout = nn.Dropout(self.encoder.config.hidden_dropout_prob)
        self.sluice = Sluice(len(corpus.trained), width, run.model.width)
        self.head = nn.Linear(run.model.width, len(corpus.labels))
        self.typology = TypologyHeads(run.group, width)
        self.pieces = 0

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor, languages: Tensor) -> Any:
        self.pieces = int(attention_mask.sum())
        states = self.encoder(input_ids, attention_mask).last_hidden_state
        rows, columns = (labels >= 0).nonzero(as_tuple=True)
        logits = self.head(self.sluice(self.dropout(states[rows, columns]), languages[rows]))
        counts = languages.bincount(minlength=len(self.sluice.alpha))
        typology, _ = self.typology(ScaleGradient.apply(states[:, 0], -1.0), languages, counts)
        return {"loss": nn.functional.cross_entropy(logits, labels[rows, columns]) + typology}


def _rows(examples: Examples) -> list[dict[str, Tensor]]:
    rows = []
    pieces, targets = starts_of(examples.lengths), starts_of(examples.targets)
    for window, length in enumerate(examples.lengths):
        span = slice(targets[window], targets[window] + examples.targets[window])
        labels = np.full(length, -100)
        labels[examples.reads[span]] = examples.labels[span]
        ids = examples.pieces[pieces[window] : pieces[window] + length]
        row = {"input_ids": ids, "labels": labels, "languages": examples.languages[window]}
        rows.append({name: torch.tensor(value) for name, value in row.items()})
    return rows


def _collate(rows: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    ids = [row["input_ids"] for row in rows]
    return {
        "input_ids": pad_sequence(ids, batch_first=True),
        "attention_mask": pad_sequence([torch.ones_like(row) for row in ids], batch_first=True),
        "labels": pad_sequence([row["labels"] for row in rows], batch_first=True, padding_value=-100),
        "languages": torch.stack([row["languages"] for row in rows]),
    }


def train_peer(run: Run, corpus: Corpus, stepped: Callable[[int], None], hardware: Hardware, *, grouped: bool) -> None:
    rows = _rows(corpus.sample(run.train_size, run.seed))
    if grouped:
        # The Trainer's own grouping sorts 50 batches at a time only in a large data set, and fewer in a
        # small one. Sorting the whole sample gives it the padding that it has at full size.
        rows.sort(key=lambda row: -len(row["input_ids"]))
        size = run.training.batch_size
        batches = [rows[start : start + size] for start in range(0, len(rows), size)]
        order = [*np.random.default_rng(run.seed).permutation(len(batches) - 1), -1]
        rows = [row for batch in order for row in batches[batch]]
    model = PaddedModel(run, corpus)

    class Stepped(TrainerCallback):
        def on_step_end(self, *args: Any, **kwargs: Any) -> None:
            stepped(model.pieces)

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=run.training.batch_size,
            num_train_epochs=run.training.epochs,
            learning_rate=run.training.lr,
            weight_decay=run.training.weight_decay,
            train_sampling_strategy="sequential" if grouped else "random",
            optim="adamw_torch_fused",
            bf16=hardware.bf16,
            use_cpu=hardware.device.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        Trainer(model, arguments, _collate, rows, callbacks=[Stepped()]).train()
