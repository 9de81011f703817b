"""What the training benchmark works on: real data with m-BERT, or random weights and pieces of the same shapes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from transformers import BertConfig, BertModel

from typoblind.config.conditions import Condition
from typoblind.config.groups import Group
from typoblind.config.runs import EncoderFiles, Run
from typoblind.config.settings import Model, Sweep, Training
from typoblind.config.tasks import TASKS
from typoblind.data.examples import Corpus, Examples, ranges

_VOCABULARY = 119_547


def real(data: Path, task: str, sentences: int, training: Training, seed: int) -> tuple[Run, Corpus]:
    from typoblind.sweep.plan import make_plan

    settings = {"name": "benchmark", "tasks": task, "conditions": "blind:syntax", "training": training.model_dump()}
    sweep = Sweep.model_validate(settings | {"data": {"dir": data, "train_size": sentences}})
    (part,) = make_plan({"": sweep}).parts
    return replace(part.recipe.run(part.recipe.conditions[0], 1.0, seed, {}), start=None), part.prepared.corpus


def random(folder: Path, task: str, sentences: int, training: Training, seed: int) -> tuple[Run, Corpus]:
    """Lengths are log-normal, with a median of 28 pieces for sentences and 45 for pairs. Pieces follow Zipf's law."""
    BertModel(BertConfig(vocab_size=_VOCABULARY), add_pooling_layer=False).save_pretrained(folder)
    (folder / "vocab.txt").touch()
    dice, pairs, languages = np.random.default_rng(seed), TASKS[task].pairs, TASKS[task].languages

    def examples(language: int) -> Examples:
        lengths = dice.lognormal(np.log(45 if pairs else 28), 0.6, sentences).astype(np.int64).clip(4, 128)
        ones = np.ones_like(lengths)
        targets = ones if pairs else (0.6 * (lengths - 2)).astype(np.int64)
        pieces = np.exp(dice.uniform(0, np.log(_VOCABULARY), lengths.sum())).astype(np.int64)
        reads = ones - 1 if pairs else ranges(ones, targets)
        return Examples(
            ones, lengths, ones - 1, targets, language * ones, pieces, reads, dice.integers(0, 2, len(reads))
        )

    splits = {split: {code: examples(n) for n, code in enumerate(languages)} for split in ("train", "dev", "test")}
    run = Run(
        task=task,
        condition=Condition("blind", "syntax"),
        strength=1.0,
        seed=seed,
        corpus="",
        train_size=None,
        group=Group.of({str(feature): dice.integers(0, 3, len(languages)).tolist() for feature in range(26)}),
        encoder=EncoderFiles(str(folder), None, ""),
        model=Model(),
        training=training,
    )
    return run, Corpus(TASKS[task].labels or (), "accuracy", splits)
