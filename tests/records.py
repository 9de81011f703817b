"""Records with chosen scores, for testing what reads them."""

from typoblind.config.conditions import Condition
from typoblind.results.record import Record
from typoblind.results.schema import Entry, Environment, Manifest, Part, Result, Score

MISSING, DIVERGED = "missing", "diverged"


def write_record(folder, scores, *, variant="", fp32=(), tag="", setup=""):
    """`scores` holds each condition's mean by seed. The conditions in `fp32` differ in precision."""
    record, entries = Record(folder), []
    for condition, means in scores.items():
        for seed, mean in enumerate(means):
            run = f"{tag}{condition.replace(':', '-').replace('/', '-')}-{seed}"
            strength = 1.0 if Condition.parse(condition).has_heads else None
            place = {"variant": variant, "task": "pos", "condition": condition, "strength": strength}
            entries.append(Entry(id=run, seed=seed, work=1, **place))
            if mean != MISSING:
                result = _result(entries[-1], mean, "fp32" if condition in fp32 else "bf16")
                record.write_run(result, {"loss": [3.0, 2.0, 1.0]}, {})
    parts = [Part(task="pos", variant=variant, setup=setup, languages=["en", "fi"])]
    record.write_manifest(Manifest(name=folder.name, token=record.token(), settings={}, entries=entries, parts=parts))
    return record


def _result(entry, mean, precision):
    finished = mean != DIVERGED
    languages = [("en", 4, 1000), ("fi", 2, 10), ("yo", -6, 10)] if finished else []
    return Result(
        id=entry.id,
        status="finished" if finished else "diverged",
        settings={"condition": entry.condition, "seed": entry.seed, "lambda": entry.strength},
        labels=["X"],
        languages=["en", "fi"],
        features=None,
        scores=[
            Score(language=language, split=split, score=score + offset, n=n, zero_shot=language == "yo")
            for language, offset, n in languages
            for split, score in (("dev", 50), ("test", mean))
        ],
        alpha=[[0.9, 0.1], [0.2, 0.8]] if finished else [],
        environment=Environment(device="cpu", precision=precision, workers=1, threads=1, versions={}),
        started=1e9,
        training_seconds=1,
        evaluation_seconds=1,
        training_pieces=1,
    )
