"""Speed of training and evaluation: typoblind against the `transformers` Trainer, taking turns of a step or a few.

python benchmarks/training.py --data DIR --task pos
python benchmarks/training.py --device cuda --sentences 1000 --warm-up 300 [--compile]

Without --data the weights and the pieces are random, and it needs no Ray, MLflow or network.
"""

import contextlib
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Annotated

import torch
import typer
import workload

from typoblind.config.runs import Run
from typoblind.config.settings import Resources, Training
from typoblind.data.batches import shuffled
from typoblind.data.examples import Corpus, Examples, draw
from typoblind.model.files import locate, read_shape
from typoblind.results.record import Record
from typoblind.training.evaluate import predict
from typoblind.training.hardware import ALLOCATOR, Hardware
from typoblind.training.loop import train
from typoblind.training.run import build_network

OURS = "typoblind"
PEERS = {
    "xtreme": "XTREME's recipe: fp32, padded to 128",
    "batch": "transformers, padded to the batch",
    "sorted": "transformers, grouped by length",
}
PASSES = {"training": 3, "evaluation": 1}
_TURN_SECONDS = 0.3
_SLOW_STEPS = 4
"""Of XTREME's recipe on a CPU, after the warm-up. All its steps cost the same."""


@dataclass
class Turns:
    """Works while it has the turn, and hands it back with the pieces, seconds and peak memory."""

    pipe: Connection
    device: torch.device
    pieces: int = 0
    began: float = 0.0

    def wait(self, report: object = None) -> None:
        self.pipe.send(report)
        self.pipe.recv()
        self.pieces, self.began = 0, time.perf_counter()

    def did(self, phase: str, pieces: int, *, last: bool = False) -> None:
        self.pieces += pieces
        if last or time.perf_counter() - self.began > _TURN_SECONDS:
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
            if self.device.type == "cuda":
                torch.cuda.synchronize()
                memory = torch.cuda.max_memory_allocated()
            self.wait((phase, self.pieces, time.perf_counter() - self.began, memory))


def contest(name: str, run: Run, corpus: Corpus, hardware: Hardware, warm_up: int, size: int, pipe: Connection) -> None:
    turns, examples, steps = Turns(pipe, hardware.device), corpus.sample(run.train_size, run.seed), 0
    tests = [test.take(draw(len(test), size, run.seed)) for test in list(corpus.splits["test"].values())[::4]]
    turns.wait()

    def stepped(pieces: int) -> None:
        nonlocal steps
        steps += 1
        turns.did("training" if steps > warm_up else "warm-up", pieces, last=steps == warm_up)
        if name == "xtreme" and hardware.device.type == "cpu" and steps == warm_up + _SLOW_STEPS:
            sys.exit()

    if name == OURS:
        batches = shuffled(examples, run.training.batch_size, run.seed)
        sizes = [len(next(batches).pieces) for _ in range(run.training.steps_for(len(examples)))]

        def report(_: float, curves: dict[str, list[float]]) -> None:
            nonlocal steps
            done, steps = sum(sizes[steps : len(curves["loss"])]), len(curves["loss"]) - 1
            stepped(done)

        network = build_network(run, corpus, examples, hardware, Record("."))
        train(network, examples, run, hardware, report)
        turns.did("between", 0, last=True)
        with network.evaluating():
            for test in tests:
                predict(network, test, hardware)
                turns.did("evaluation", len(test.pieces), last=test is tests[-1])
        return

    from peer import PaddedModel, predict_peer, train_peer

    with contextlib.redirect_stdout(sys.stderr):
        train_peer(model := PaddedModel(run, corpus), run, examples, hardware, name, stepped)
    turns.did("between", 0, last=True)
    if name == "sorted":
        for pieces, _, _ in predict_peer(model, Examples.join(tests), hardware):
            turns.did("evaluation", pieces)
        turns.did("evaluation", 0, last=True)


def matrix_limit(hardware: Hardware) -> float:
    """Operations a second in a product of the encoder's shape, at best."""
    kind, rows = torch.bfloat16 if hardware.bf16 else torch.float32, 1024 if hardware.device.type == "cpu" else 2**16
    a, b = (torch.ones(count, 768, device=hardware.device, dtype=kind) for count in (rows, 3072))
    best = float("inf")
    for _ in range(5):
        started = time.perf_counter()
        float((a @ b.T)[0, 0])
        best = min(best, time.perf_counter() - started)
    return 2 * rows * 768 * 3072 / best


def main(
    data: Annotated[Path | None, typer.Option(help="The data folder.")] = None,
    task: str = "pos",
    sentences: Annotated[int, typer.Option(help="To train on, a language.")] = 24,
    test_sentences: Annotated[int, typer.Option(help="To evaluate on, in every fourth language.")] = 100,
    batch_size: int = 32,
    seed: int = 0,
    device: str = "cpu",
    warm_up: Annotated[int, typer.Option(help="Steps that are not timed.")] = 2,
    slow_peers: Annotated[bool, typer.Option(help="Include the peers that do not group by length.")] = True,
    compiled: Annotated[bool, typer.Option("--compile", help="As resources.compile.")] = False,
) -> None:
    hardware = Hardware.of_process(torch.device(device), Resources(compile=compiled))
    context, pipes = multiprocessing.get_context("spawn"), {}
    turns, limits = defaultdict(list), []
    with tempfile.TemporaryDirectory() as folder:
        make, source = (workload.real, data) if data else (workload.random, Path(folder))
        run, corpus = make(source, task, sentences, Training(epochs=1, batch_size=batch_size), seed)
        weights = read_shape(locate(run.encoder.name)).weights
        for name in [*(PEERS if slow_peers else ["sorted"]), OURS]:
            if name == OURS:  # the peers keep glibc's stock settings
                os.environ.update(ALLOCATOR)
            pipes[name], theirs = context.Pipe()
            context.Process(target=contest, args=(name, run, corpus, hardware, warm_up, test_sentences, theirs)).start()
            theirs.close()
            pipes[name].recv()
        while pipes:
            limits.append(matrix_limit(hardware))
            for name, pipe in list(pipes.items()):
                try:
                    pipe.send(None)
                    phase, *figures = pipe.recv()
                    turns[phase, name].append(figures)
                except EOFError:
                    del pipes[name]

    environment = hardware.describe()
    print(f"{environment.device}, {environment.threads} threads, {environment.precision}, {environment.versions}")
    print(f"{task}: {len(corpus.trained)} languages, {sentences} sentences each, batch {batch_size}, seed {seed}\n")
    print("| Work | Set-up | Pieces | Pieces a second | typoblind's lead | Peak GB |\n|---|---|---|---|---|---|")
    for phase, passes in PASSES.items():
        totals = {name: [*map(sum, zip(*of, strict=True))] for (kind, name), of in turns.items() if kind == phase}
        ours, limit = totals[OURS][0] / totals[OURS][1], statistics.median(limits) / (2 * passes * weights)
        for name, (pieces, seconds, _) in totals.items():
            figures = f"{pieces:,} | {pieces / seconds:,.0f} | {ours * seconds / pieces:.2f}x"
            print(f"| {phase} | {PEERS.get(name, name)} | {figures} | {turns[phase, name][-1][2] / 2**30:.1f} |")
        print(f"| {phase} | matrix products alone | | {limit:,.0f} | {ours / limit:.0%} | |")
    print(f"\ntypoblind's warm-up took {sum(turn[1] for turn in turns['warm-up', OURS]):.0f} s.")


if __name__ == "__main__":
    typer.run(main)
