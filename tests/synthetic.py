"""Made-up studies of any size, with probes, for testing and timing what reads them."""

import itertools

import numpy as np

from typoblind.analysis.leakage import probe_key
from typoblind.config.conditions import Condition
from typoblind.config.groups import Group
from typoblind.config.tasks import XTREME
from typoblind.results import schema
from typoblind.results.record import Record

GENERA = {
    "Germanic": "af de en nl", "Slavic": "bg ru", "Indic": "bn hi mr ur", "Romance": "es fr it pt", "Greek": "el",
    "Iranian": "fa",
}  # fmt: skip
FAMILIES = {
    "Indo-European": " ".join(GENERA.values()), "Afro-Asiatic": "ar he", "Uralic": "et fi hu", "Basque": "eu",
    "Austronesian": "id jv ms tl", "Japanese": "ja", "Kartvelian": "ka", "Altaic": "kk tr", "Korean": "ko",
    "Dravidian": "ml ta te", "Sino-Tibetan": "my zh", "Niger-Congo": "sw yo", "Tai-Kadai": "th", "Austro-Asiatic": "vi",
}  # fmt: skip


def write_study(
    folder,
    *,
    conditions,
    tasks=("pos",),
    seeds=5,
    languages=40,
    strengths=(1.0,),
    effects=None,
    adversary=(0.9, 55),
    probes=(99, 0.025),
):
    """`effects` holds each mode's at λ = 1, `adversary` its loss and accuracy, `probes` their accuracy and p."""
    effects = {"blind": -1, "placebo": -1, "predict": 0.2} if effects is None else effects
    random, record, codes = np.random.default_rng(0), Record(folder), list(XTREME[:languages])
    families, genera = ({c: name for name, of in kind.items() for c in of.split()} for kind in (FAMILIES, GENERA))
    likeness = np.array([[0.3 + 0.4 * (families[a] == families[b]) + 0.3 * (a == b) for a in codes] for b in codes])
    names = dict.fromkeys(filter(None, (Condition.parse(condition).group for condition in conditions)))
    groups = {name: Group.of({name: random.integers(3, size=languages).tolist()}) for name in names}
    few = 2 * languages // 3
    described = {
        "languages": codes,
        "families": families,
        "genera": genera,
        "groups": {name: {"names": group.features, "values": group.values} for name, group in groups.items()},
        "similarities": {
            "structural": {"languages": codes, "matrix": likeness.tolist()},
            "embeddings": {"languages": codes[-few:], "matrix": likeness[-few:, -few:].tolist()},
            "wals": {"note": "needs WALS"},
        },
    }
    found = [
        schema.Probe(site=site, probe=probe, held_out=held, accuracy=probes[0], majority=60, **more)
        for site in ("cls", "mean")
        for probe, held, more in (
            ("linear", "sentences", {}),
            ("mlp", "sentences", {}),
            ("linear", "languages", {"shuffled": 50, "p": probes[1]}),
        )
    ]
    contest = schema.Contest(loss=adversary[0], accuracy=adversary[1], entropy=0.8, majority=60, chance=50)
    entries = []
    for task, seed, condition in itertools.product(tasks, range(seeds), map(Condition.parse, conditions)):
        for strength in strengths if condition.has_heads else [None]:
            place = {"task": task, "condition": str(condition), "seed": seed}
            entries.append(schema.Entry(id=f"{len(entries):016x}", variant="", strength=strength, work=1, **place))
            scores = 80 + seed + effects.get(condition.mode, 0) * (strength or 1) + random.normal(0, 0.3, languages)
            alpha = 0.05 * likeness + random.normal(0, 0.006, likeness.shape) + 0.85 * np.eye(languages)
            result = schema.Result(
                id=entries[-1].id,
                status="finished",
                settings=place | {"lambda": strength, "mode": condition.mode, "group": condition.group},
                labels=["X"],
                languages=codes,
                features=None,
                scores=[
                    schema.Score(language=code, split=split, score=score, n=100, zero_shot=False)
                    for code, score in zip(codes, scores, strict=True)
                    for split in ("dev", "test")
                ],
                contest=contest if condition.has_heads else None,
                alpha=alpha.tolist(),
                environment=schema.Environment(device="none", precision="fp32", workers=1, threads=1, versions={}),
                started=1.8e9 + len(entries),
                training_seconds=1,
                evaluation_seconds=1,
                training_pieces=1,
            )
            record.write_run(result, {"loss": [3.0, 2.0, 1.0]}, {})
            record.write_probes(result.id, {probe_key(group): found for group in groups.values()})
    parts = [schema.Part(task=task, variant="", setup="", **described) for task in tasks]
    manifest = schema.Manifest(name=folder.name, token=record.token(), settings={}, entries=entries, parts=parts)
    record.write_manifest(manifest)
    return record
