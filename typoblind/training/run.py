"""One run, from its settings to its place in the record."""

import time
from functools import lru_cache

import numpy as np
import torch

from typoblind.config.runs import EncoderFiles, Run
from typoblind.data.examples import Corpus, Examples
from typoblind.model.encoder import Pretrained
from typoblind.model.files import locate
from typoblind.model.network import Network
from typoblind.results.record import Record
from typoblind.results.schema import Features, Progress, Result
from typoblind.training.evaluate import evaluate
from typoblind.training.hardware import Hardware
from typoblind.training.loop import Curves, train

_PROGRESS_SECONDS = 1.0


@lru_cache(maxsize=1)
def _pretrained(files: EncoderFiles) -> Pretrained:
    return Pretrained.load(locate(files.name, files.revision))


def build_network(run: Run, corpus: Corpus, examples: Examples, hardware: Hardware) -> Network:
    return Network(
        _pretrained(run.encoder),
        run.model,
        pieces=torch.from_numpy(np.unique(examples.pieces)),
        languages=len(corpus.trained),
        labels=len(corpus.labels),
        group=run.group,
        seed=run.seed,
        bf16=hardware.bf16,
    ).to(hardware.device)


class _Reporter:
    """Leaves progress in the record, where the driver picks it up: training never waits for a reader."""

    def __init__(self, run: Run, corpus: Corpus, record: Record, hardware: Hardware) -> None:
        self.started = time.time()
        self._run, self._record, self._writes = run, record, hardware.rank == 0
        training, evaluation = corpus.passes(run.train_size, run.training.epochs)
        self._training_share = training / (training + evaluation)
        self._curves: Curves = {}
        self._written = 0.0

    def training(self, share: float, curves: Curves) -> None:
        self._curves = curves
        self._write(share * self._training_share)

    def evaluation(self, share: float) -> None:
        self._write(self._training_share + share * (1 - self._training_share))

    def _write(self, done: float) -> None:
        if self._writes and time.time() - self._written >= _PROGRESS_SECONDS:
            self._written = time.time()
            progress = Progress(started=self.started, done=done, settings=self._run.settings(), curves=self._curves)
            self._record.write_progress(self._run.id, progress)


def execute(run: Run, corpus: Corpus, record: Record, hardware: Hardware) -> None:
    """Trains, evaluates and records a run. Every worker calls this; the first one writes."""
    reporter = _Reporter(run, corpus, record, hardware)
    examples = corpus.sample(run.train_size, run.seed)
    network = build_network(run, corpus, examples, hardware)
    built = time.perf_counter()
    curves, diverged = train(network, examples, run, hardware, reporter.training)
    trained = time.perf_counter()
    scores, arrays = ([], {}) if diverged else evaluate(network, corpus, hardware, reporter.evaluation)
    if hardware.rank == 0:
        result = Result(
            id=run.id,
            status="diverged" if diverged else "finished",
            settings=run.settings(),
            labels=corpus.labels,
            languages=corpus.trained,
            features=run.group and Features(names=run.group.features, values=run.group.values),
            scores=scores,
            alpha=[] if diverged else network.sluice.alpha.tolist(),
            environment=hardware.describe(),
            started=reporter.started,
            training_seconds=trained - built,
            evaluation_seconds=time.perf_counter() - trained,
            training_pieces=run.training.epochs * len(examples.pieces),
        )
        record.write_run(result, curves, arrays)
