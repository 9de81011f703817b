"""One run, from its settings to its place in the record."""

import time
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from typoblind.config.files import cache_folder
from typoblind.config.runs import EncoderFiles, Run
from typoblind.data.examples import Corpus, Examples
from typoblind.model.encoder import Pretrained
from typoblind.model.files import locate
from typoblind.model.network import Design, Network
from typoblind.results.places import Disk, copy_folder
from typoblind.results.record import Record
from typoblind.results.schema import Features, Result
from typoblind.training.checkpoint import Checkpoint
from typoblind.training.contest import contest
from typoblind.training.erasure import FINAL_SENTENCES, INTERIM_SENTENCES, refit
from typoblind.training.evaluate import evaluate
from typoblind.training.hardware import Hardware
from typoblind.training.loop import train
from typoblind.training.progress import Reporter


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


def execute(run: Run, corpus: Corpus, record: Record, hardware: Hardware) -> None:
    """Trains, evaluates and records a run. Every worker calls this; the first one writes."""
    examples = corpus.sample(run.train_size, run.seed)
    network = build_network(run, corpus, examples, hardware, record)
    built, reporter = time.perf_counter(), Reporter(run, corpus, record, hardware)
    interim = partial(refit, network, corpus, INTERIM_SENTENCES, run.seed, hardware)
    checkpoint = Checkpoint(record, run.id, hardware)
    curves, diverged = train(network, examples, run, hardware, reporter.training, interim, checkpoint)
    if not diverged:
        refit(network, corpus, FINAL_SENTENCES, run.seed, hardware)
    trained = time.perf_counter()
    with network.evaluating():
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
            contest=contest(run.group, examples, curves) if run.group and network.typology and not diverged else None,
            alpha=torch.stack(alphas).mean(0).tolist() if alphas else [],
            alphas=[alpha.tolist() for alpha in alphas] if alphas[1:] else [],
            environment=hardware.describe(),
            started=reporter.started,
            training_seconds=trained - built,
            evaluation_seconds=time.perf_counter() - trained,
            training_pieces=round(corpus.pieces(run.train_size).epochs(run.training) * len(examples.pieces)),
        )
        record.write_run(result, curves, arrays)
