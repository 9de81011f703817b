"""Training speed on POS: typoblind against the `transformers` Trainer, a step of each in turn.

python benchmarks/training.py --data DIR
"""

import contextlib
import multiprocessing
import os
import resource
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Annotated

import torch
import typer

from typoblind.config.runs import Run
from typoblind.config.settings import Resources, Sweep
from typoblind.data.batches import shuffled
from typoblind.data.examples import Corpus
from typoblind.results.record import Record
from typoblind.sweep.plan import make_plan
from typoblind.training.hardware import ALLOCATOR, Hardware
from typoblind.training.loop import train
from typoblind.training.run import build_network

OURS, PADDED, GROUPED = "typoblind", "transformers, padded to the batch", "transformers, grouped by length"
WARM_UP = 2


def contest(name: str, run: Run, corpus: Corpus, device: torch.device, pipe: Connection) -> None:
    """Takes a step whenever the pipe says so, and answers with its pieces, seconds and peak memory."""
    pipe.send(None)
    pipe.recv()
    started = time.perf_counter()

    def stepped(pieces: int) -> None:
        nonlocal started
        if device.type == "cuda":
            torch.cuda.synchronize()
        pipe.send((pieces, time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
        pipe.recv()
        started = time.perf_counter()

    hardware = Hardware.of_process(device, Resources())
    if name != OURS:
        from peer import train_peer

        with contextlib.redirect_stdout(sys.stderr):
            return train_peer(run, corpus, stepped, hardware, grouped=name == GROUPED)
    examples = corpus.sample(run.train_size, run.seed)
    sizes = [len(b.pieces) for b in shuffled(examples, run.training.batch_size, run.training.epochs, run.seed)]
    seen = 0

    def report(_: float, curves: dict[str, list[float]]) -> None:
        nonlocal seen
        stepped(sum(sizes[seen : len(curves["loss"])]))
        seen = len(curves["loss"])

    train(build_network(run, corpus, examples, hardware, Record(Path())), examples, run, hardware, report)
    return None


def matrix_limit(hardware: Hardware) -> float:
    """Operations a second in a product of the encoder's shape, at best."""
    kind = torch.bfloat16 if hardware.bf16 else torch.float32
    a, b = (torch.randn(rows, 768, device=hardware.device).to(kind) for rows in (1024, 3072))
    best = float("inf")
    for _ in range(5):
        started = time.perf_counter()
        float((a @ b.T)[0, 0])
        best = min(best, time.perf_counter() - started)
    return 2 * 1024 * 768 * 3072 / best


def main(
    data: Annotated[Path, typer.Option(help="The data folder.")],
    sentences: Annotated[int, typer.Option(help="Sentences a language.")] = 24,
    batch_size: int = 32,
    seed: int = 0,
    device: str = "cpu",
    padded: Annotated[bool, typer.Option(help="Include the slowest peer.")] = True,
) -> None:
    settings = {
        "name": "benchmark",
        "conditions": "blind:syntax",
        "seeds": [seed],
        "data": {"dir": data, "train_size": sentences, "eval_size": 1},
        "training": {"epochs": 1, "batch_size": batch_size},
    }
    plan = make_plan({"": Sweep.model_validate(settings)})
    (part,), hardware = plan.parts, Hardware.of_process(torch.device(device), Resources())
    run, corpus = part.recipe.run(part.recipe.conditions[0], 1.0, seed, {}), part.prepared.corpus
    context = multiprocessing.get_context("spawn")
    pipes = {}
    for name in [*([PADDED] if padded else []), GROUPED, OURS]:
        if name == OURS:  # the peers keep glibc's stock settings
            os.environ.update(ALLOCATOR)
        pipes[name], theirs = context.Pipe()
        context.Process(target=contest, args=(name, run, corpus, torch.device(device), theirs)).start()
        theirs.close()
        pipes[name].recv()

    steps: dict[str, list[tuple[int, float, int]]] = {name: [] for name in pipes}
    limits = []
    while pipes:
        limits.append(matrix_limit(hardware))
        for name, pipe in list(pipes.items()):
            try:
                pipe.send(None)
                steps[name].append(pipe.recv())
            except EOFError:
                del pipes[name]

    speeds = {n: sum(s[0] for s in of[WARM_UP:]) / sum(s[1] for s in of[WARM_UP:]) for n, of in steps.items()}
    limit = statistics.median(limits) / (6 * part.recipe.weights)
    environment = hardware.describe()
    print(f"{environment.device}, {environment.threads} threads, {environment.precision}, {environment.versions}")
    print(f"{len(corpus.trained)} languages, {sentences} sentences each, batch {batch_size}, seed {seed}\n")
    print("| Set-up | Pieces | Pieces a second | typoblind's lead | Peak GB |\n|---|---|---|---|---|")
    for name, speed in speeds.items():
        pieces, memory = sum(step[0] for step in steps[name]), steps[name][-1][2] / 2**20
        print(f"| {name} | {pieces:,} | {speed:,.0f} | {speeds[OURS] / speed:.2f}x | {memory:.1f} |")
    print(f"| matrix products alone | | {limit:,.0f} | {speeds[OURS] / limit:.2f}x | |")


if __name__ == "__main__":
    typer.run(main)
