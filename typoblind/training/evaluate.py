"""Predictions, scores and sentence vectors of a trained network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from typoblind.config.runs import Run, stream
from typoblind.data.batches import by_length, pack
from typoblind.data.examples import Corpus, Examples, Ints, draw, ranges, starts_of
from typoblind.model.network import Network, mean_words
from typoblind.results.schema import Score
from typoblind.training.hardware import Hardware
from typoblind.training.scores import score

VECTORS_PER_LANGUAGE = 100
_BATCH_PIECES = {"cpu": 2048, "cuda": 16384}


@dataclass(frozen=True)
class Output:
    predictions: Ints
    vectors: NDArray[np.float16]
    """For each example's first window, the encoder's first vector and the mean of its words' vectors."""


def predict(network: Network, examples: Examples, hardware: Hardware, lenders: Sequence[float] | None = None) -> Output:
    """Workers take turns at whole batches, so the result does not depend on their number."""
    parts, lenders_L = [], torch.tensor(lenders, device=hardware.device) if lenders else None
    pieces = max(_BATCH_PIECES[hardware.device.type] // hardware.accumulate, 1)
    with network.evaluating():
        for indices in by_length(examples, pieces)[hardware.rank :: hardware.workers]:
            part = examples.take(indices)
            batch = pack(part, hardware.device)
            x_PD, logits_TC = network.read(batch, lenders_L)
            vectors = torch.stack([x_PD[batch.firsts_W], mean_words(x_PD, batch)], 1).half().cpu().numpy()
            parts.append((indices, logits_TC.argmax(-1).cpu().numpy(), vectors[starts_of(part.windows)]))

    sizes = examples.total(examples.targets)
    starts = starts_of(sizes)
    output = Output(np.full_like(examples.labels, -1), np.empty((len(examples), 2, network.encoder.width), np.float16))
    for worker in hardware.gather(parts):
        for indices, predictions, vectors in worker:
            output.predictions[ranges(starts[indices], sizes[indices])] = predictions
            output.vectors[indices] = vectors
    return output


def evaluate(
    network: Network, corpus: Corpus, run: Run, hardware: Hardware, report: Callable[[float], None]
) -> tuple[list[Score], dict[str, NDArray[Any]]]:
    """The scores, and the arrays for the record. Tells `report` the share of pieces done."""
    scores, splits = [], ("dev", "test") if run.sees_test else ("dev",)
    arrays: dict[str, NDArray[Any]] = {}
    done, total = 0, sum(len(examples.pieces) for split in splits for examples in corpus.splits[split].values())
    for split in splits:
        for language, examples in corpus.splits[split].items():
            output = predict(network, examples, hardware, run.lenders.get(language))
            lengths = examples.total(examples.targets)
            value, count = score(corpus.metric, output.predictions, examples.labels, lengths, corpus.labels)
            zero_shot = language not in corpus.trained
            scores.append(Score(language=language, split=split, score=value, n=count, zero_shot=zero_shot))
            if split == "test":
                arrays[f"test/{language}/predicted"] = output.predictions.astype(np.int16)
                arrays[f"test/{language}/gold"] = examples.labels.astype(np.int16)
                arrays[f"test/{language}/lengths"] = lengths.astype(np.int32)
            if split == "dev" or language not in corpus.splits["dev"]:
                kept = output.vectors[draw(len(examples), VECTORS_PER_LANGUAGE, stream(0, "vectors"))]
                arrays[f"{split}/{language}/first"] = np.ascontiguousarray(kept[:, 0])
                arrays[f"{split}/{language}/mean"] = np.ascontiguousarray(kept[:, 1])
            done += len(examples.pieces)
            report(done / total)
    return scores, arrays
