"""`typoblind predict` with an exported tagger: its speed against the `transformers` pipeline, and its memory."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import typer

import typoblind
from typoblind.data.conllu import read_conllu
from typoblind.training.hardware import has_bf16

app = typer.Typer()


@app.command()
def speed(model: Path, conllu: Path, language: str) -> None:
    """The pipeline has the same encoder and a plain head. Both are loaded first, and take three turns each."""
    from transformers import pipeline

    sentences, ours = [row.texts for row in read_conllu(conllu).rows], typoblind.load_model(model)
    texts = [" ".join(words) for words in sentences]
    kind = torch.bfloat16 if has_bf16(torch.device("cpu")) else torch.float32
    theirs = pipeline("token-classification", str(model), dtype=kind, ignore_labels=[])
    contestants = {
        "typoblind": lambda: ours.predict(sentences, language),
        f"pipeline, {kind}, batches of 32": lambda: theirs(texts, batch_size=32),
        "the same, sorted by length": lambda: theirs(sorted(texts, key=len), batch_size=32),
    }
    seconds = dict.fromkeys(contestants, 0.0)
    for _, (name, work) in itertools.product(range(3), contestants.items()):
        began = time.perf_counter()
        work()
        seconds[name] += time.perf_counter() - began
    for name, taken in seconds.items():
        print(f"{name}: {3 * len(sentences) / taken:.0f} sentences a second")


@app.command()
def memory(model: Path, conllu: Path, language: str) -> None:
    """The command's peak, on the file's sentences repeated."""
    sentences = conllu.read_text(encoding="utf-8").strip().split("\n\n")
    for count in (20_000, 100_000):
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".conllu") as file:
            file.writelines(f"{sentence}\n\n" for sentence in itertools.islice(itertools.cycle(sentences), count))
            file.flush()
            command = [sys.executable, "-m", "typoblind", "predict", model, file.name, "--language", language]
            began = time.perf_counter()
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            print(f"{count:,} sentences: {usage.ru_maxrss / 1024:.0f} MB, {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    app()
