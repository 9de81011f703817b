"""A run's progress, left in the record where the driver picks it up: training never waits for a reader."""

import time
from contextlib import suppress

from typoblind.config.runs import Run
from typoblind.data.examples import Corpus
from typoblind.results.record import Record
from typoblind.results.schema import Progress
from typoblind.training.checkpoint import Curves
from typoblind.training.hardware import Hardware


class Reporter:
    def __init__(self, run: Run, corpus: Corpus, record: Record, hardware: Hardware) -> None:
        self.started = time.time()
        self._run, self._record, self._writes = run, record, hardware.rank == 0
        training, evaluation = corpus.pieces(run.train_size).passes(run)
        self._training_share = training / (training + evaluation)
        self._curves: Curves = {}
        self._written, self._seconds = 0.0, 10 if record.in_bucket else 1

    def training(self, share: float, curves: Curves) -> None:
        self._curves = curves
        self._write(share * self._training_share)

    def evaluation(self, share: float) -> None:
        self._write(self._training_share + share * (1 - self._training_share))

    def _write(self, done: float) -> None:
        if self._writes and time.time() - self._written >= self._seconds:
            self._written = time.time()
            progress = Progress(started=self.started, done=done, settings=self._run.settings(), curves=self._curves)
            with suppress(OSError):
                self._record.work.write_progress(self._run.id, progress)
