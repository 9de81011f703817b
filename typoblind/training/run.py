"""One run, from its settings to its place in the record."""

import time
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from typoblind.config.files import cache_folder
from typoblind.config.groups import Group
from typoblind.config.runs import EncoderFiles, Run
from typoblind.data.examples import Corpus, Examples
from typoblind.model.encoder import Pretrained
from typoblind.model.files import locate
from typoblind.model.network import Design, Network
from typoblind.results.places import Disk, copy_folder
from typoblind.results.record import Record
from typoblind.results.schema import Contest, Features, Progress, Result
from typoblind.training.checkpoint import Checkpoint, Curves
from typoblind.training.erasure import FINAL_SENTENCES, INTERIM_SENTENCES, refit
from typoblind.training.evaluate import evaluate
from typoblind.training.hardware import Hardware
from typoblind.training.loop import train


@lru_cache(maxsize=1)
def _pretrained(folder: Path) -> Pretrained:
    return Pretrained.load(folder)


def _encoder_folder(files: EncoderFiles, record: Record) -> Path:
    """On a cluster a user's own encoder comes through the record: the same path may hold another one here."""
    sent = record.work.encoder(files.fingerprint)
    if not (names := sent.files()):
        return locate(files.name, files.revision)
    if isinstance(sent, Disk):
        return sent.path
    kept = Disk(cache_folder() / "encoders" / files.fingerprint)
    if not all((kept / name).exists() for name in names):
        copy_folder(sent, kept)
    return kept.path


def build_network(run: Run, corpus: Corpus, examples: Examples, hardware: Hardware, record: Record) -> Network:
    network = Network(
        _pretrained(_encoder_folder(run.encoder, record)),
        Design.of(run),
        pieces=torch.from_numpy(np.unique(examples.pieces)),
        languages=len(corpus.trained),
        labels=len(corpus.labels),
        bf16=hardware.bf16,
    )
    if run.start:
        with record.weights(run.start.id).fetched() as path:
            network.go_on_from(load_file(path))
    if hardware.compile:
        network.encoder.compile_layers(graphs=hardware.device.type == "cuda" and hardware.accumulate == 1)
    return network.to(hardware.device)


class _Reporter:
    """Leaves progress in the record, where the driver picks it up: training never waits for a reader."""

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


def _contest(group: Group, examples: Examples, curves: Curves) -> Contest:
    windows_L = np.bincount(examples.languages)
    priors = [np.bincount(values[values >= 0], windows_L[values >= 0]) for values in np.array(group.values).T]
    priors = [counts / counts.sum() for counts in priors]
    last = slice(2 * len(curves["loss"]) // 3, None)
    # A batch with no annotated language has a loss of exactly 0, which is no success of the heads.
    steps = np.array([curves["typology_loss"][last], curves["typology_accuracy"][last]])
    counted = steps[:, steps.any(0)] if steps.any() else steps
    return Contest(
        loss=counted[0].mean(),
        accuracy=counted[1].mean(),
        entropy=np.mean([-(shares * np.log(shares)).sum() for shares in priors]),
        majority=100 * np.mean([shares.max() for shares in priors]),
        chance=100 * np.mean([(shares**2).sum() for shares in priors]),
    )


def execute(run: Run, corpus: Corpus, record: Record, hardware: Hardware) -> None:
    """Trains, evaluates and records a run. Every worker calls this; the first one writes."""
    examples = corpus.sample(run.train_size, run.seed)
    network = build_network(run, corpus, examples, hardware, record)
    built, reporter = time.perf_counter(), _Reporter(run, corpus, record, hardware)
    interim = partial(refit, network, corpus, INTERIM_SENTENCES, run.seed, hardware)
    checkpoint = Checkpoint(record, run.id, hardware)
    curves, diverged = train(network, examples, run, hardware, reporter.training, interim, checkpoint)
    if not diverged:
        refit(network, corpus, FINAL_SENTENCES, run.seed, hardware)
    trained = time.perf_counter()
    with network.halved():
        scores, arrays = ([], {}) if diverged else evaluate(network, corpus, run, hardware, reporter.evaluation)
    if hardware.rank == 0:
        alphas = [] if diverged else [sluice.shares().detach() for sluice in network.sluices]
        if (run.is_stage or run.keep) and not diverged:
            with record.weights(run.id).drafted() as path:
                save_file({name: value.cpu() for name, value in network.state_dict().items()}, path)
        result = Result(
            id=run.id,
            status="diverged" if diverged else "finished",
            settings=run.settings(),
            labels=corpus.labels,
            languages=corpus.trained,
            features=run.group and Features(names=run.group.features, values=run.group.values),
            metric=corpus.metric,
            scores=scores,
            contest=_contest(run.group, examples, curves) if run.group and network.typology and not diverged else None,
            alpha=torch.stack(alphas).mean(0).tolist() if alphas else [],
            alphas=[alpha.tolist() for alpha in alphas] if alphas[1:] else [],
            environment=hardware.describe(),
            started=reporter.started,
            training_seconds=trained - built,
            evaluation_seconds=time.perf_counter() - trained,
            training_pieces=round(corpus.pieces(run.train_size).epochs(run.training) * len(examples.pieces)),
        )
        record.write_run(result, curves, arrays)
