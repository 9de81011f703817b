"""The same experiment from stock parts: the `transformers` Trainer with bf16 and fused AdamW, on the same sluice."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, Trainer, TrainerCallback, TrainingArguments

from typoblind.config.runs import Run
from typoblind.data.examples import Corpus, Examples, starts_of
from typoblind.model.files import locate
from typoblind.model.sluice import Sluice
from typoblind.model.typology import ScaleGradient, TypologyHeads, gradient_scale
from typoblind.training.hardware import Hardware

Row = dict[str, Tensor]
Padding = Literal["xtreme", "batch", "grouped", "sorted"]
"""To 128 in fp32; to the batch; the Trainer's grouping by length; that grouping as it is in a large data set."""


class PaddedModel(nn.Module):
    def __init__(self, run: Run, corpus: Corpus) -> None:
        super().__init__()
        torch.manual_seed(run.seed)
        self.encoder = AutoModel.from_pretrained(locate(run.encoder.name), add_pooling_layer=False)
        width = self.encoder.config.hidden_size
        self.dropout = nn.Dropout(self.encoder.config.hidden_dropout_prob)
        self.sluice = Sluice(len(corpus.trained), width, run.model.width)
        self.head = nn.Linear(run.model.width, len(corpus.labels))
        self.typology = TypologyHeads(run.group, width) if run.group else None
        self.scale = 0.0

    def go_on_from(self, stage: dict[str, Tensor]) -> None:
        copies = {name: torch.cat([stage[name]] * len(self.sluice.alpha)) for name in ("sluice.weight", "sluice.bias")}
        self.load_state_dict(self.state_dict() | stage | copies | {"sluice.alpha": self.sluice.alpha})

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor, labels: Tensor, languages: Tensor
    ) -> dict[str, Tensor]:
        states = self.encoder(input_ids, attention_mask, token_type_ids).last_hidden_state
        rows, columns = (labels >= 0).nonzero(as_tuple=True)
        logits = self.head(self.sluice(self.dropout(states[rows, columns]), languages[rows]))
        loss = nn.functional.cross_entropy(logits, labels[rows, columns])
        if self.typology and self.training:
            counts = languages.bincount(minlength=len(self.sluice.alpha))
            loss = loss + self.typology(ScaleGradient.apply(states[:, 0], self.scale), languages, counts)[0]
        return {"loss": loss, "logits": logits}


def _rows(examples: Examples) -> list[Row]:
    rows = []
    pieces, targets = starts_of(examples.lengths), starts_of(examples.targets)
    for window, length in enumerate(examples.lengths):
        span = slice(targets[window], targets[window] + examples.targets[window])
        labels = np.full(length, -100)
        labels[examples.reads[span]] = examples.labels[span]
        row = {
            "input_ids": examples.pieces[pieces[window] : pieces[window] + length],
            "attention_mask": np.ones(length, int),
            "token_type_ids": (np.arange(length) >= length - examples.seconds[window]).astype(int),
            "labels": labels,
            "languages": examples.languages[window],
        }
        rows.append({name: torch.tensor(value) for name, value in row.items()})
    return rows


def _collate(rows: list[Row], least: int = 0) -> Row:
    batch = {"languages": torch.stack([row["languages"] for row in rows])}
    for name in rows[0].keys() - batch.keys():
        filler = -100 * (name == "labels")
        padded = pad_sequence([row[name] for row in rows], batch_first=True, padding_value=filler)
        batch[name] = nn.functional.pad(padded, (0, max(least - padded.shape[1], 0)), value=filler)
    return batch


def _by_length(rows: list[Row], size: int) -> list[list[Row]]:
    rows = sorted(rows, key=lambda row: -len(row["input_ids"]))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _optimiser(model: PaddedModel, run: Run) -> torch.optim.AdamW:
    settings, groups = run.training, {}
    rates = {"encoder": settings.lr, "sluice.alpha": settings.alpha_lr, "typology": settings.typology_lr}
    for name, parameter in model.named_parameters():
        rate = next((rate for prefix, rate in rates.items() if name.startswith(prefix)), settings.head_lr)
        decays = parameter.ndim > 1 and "embeddings" not in name and "alpha" not in name
        group = {"params": [], "lr": rate, "weight_decay": settings.weight_decay * decays}
        groups.setdefault((rate, decays), group)["params"].append(parameter)
    return torch.optim.AdamW(groups.values(), fused=True)


def train_peer(
    model: PaddedModel,
    run: Run,
    examples: Examples,
    hardware: Hardware,
    padding: Padding,
    stepped: Callable[[int], None] = lambda pieces: None,
) -> None:
    rows, sizes = _rows(examples), []
    if padding == "sorted":
        batches = _by_length(rows, run.training.batch_size)
        order = [*np.random.default_rng(run.seed).permutation(len(batches) - 1), -1]
        rows = [row for batch in order for row in batches[batch]]

    def collate(rows: list[Row]) -> Row:
        sizes.append(sum(len(row["input_ids"]) for row in rows))
        return _collate(rows, 128 * (padding == "xtreme"))

    class Steps(TrainerCallback):
        def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
            model.scale = gradient_scale(run, state.global_step / state.max_steps)

        def on_step_end(self, *args: Any, **kwargs: Any) -> None:
            stepped(sizes.pop(0))

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            seed=run.seed,
            per_device_train_batch_size=run.training.batch_size,
            num_train_epochs=run.training.epochs,
            warmup_steps=run.training.warmup,
            train_sampling_strategy={"sorted": "sequential", "grouped": "group_by_length"}.get(padding, "random"),
            bf16=hardware.bf16 and padding != "xtreme",
            use_cpu=hardware.device.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        model.to(hardware.device)
        Trainer(model, arguments, collate, rows, callbacks=[Steps()], optimizers=(_optimiser(model, run), None)).train()


def predict_peer(model: PaddedModel, examples: Examples, hardware: Hardware) -> Iterator[tuple[int, Tensor, Tensor]]:
    """Sorted by length, and as under `bf16_full_eval`. Each batch's pieces, and its targets' languages and hits."""
    model.eval().encoder.to(torch.bfloat16 if hardware.bf16 else torch.float32)
    autocast = partial(torch.autocast, hardware.device.type, torch.bfloat16, enabled=hardware.bf16)
    for rows in _by_length(_rows(examples), 32 if hardware.device.type == "cpu" else 512):
        batch = _collate(rows)
        with torch.inference_mode(), autocast():
            logits = model(**{name: value.to(hardware.device) for name, value in batch.items()})["logits"]
        read = batch["labels"] >= 0
        hits = logits.argmax(-1).cpu() == batch["labels"][read]
        yield int(batch["attention_mask"].sum()), batch["languages"][read.nonzero()[:, 0]], hits
