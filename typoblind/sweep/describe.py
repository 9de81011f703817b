"""What the record keeps of a task's data and languages, so that analysis needs neither."""

from collections.abc import Mapping
from pathlib import Path

from typoblind.config.settings import Model, Sweep
from typoblind.config.tasks import Task
from typoblind.data.prepare import Prepared
from typoblind.results.schema import Features, Part, Similarity
from typoblind.sweep.conditions import Settled
from typoblind.typology import similarity
from typoblind.typology.catalogue import Catalogue
from typoblind.typology.features import FAMILY, GENUS


def _stored(found: similarity.Similarity | None, lack: str) -> Similarity:
    if found is None or not found.languages:
        return Similarity(note=lack)
    return Similarity(languages=found.languages, matrix=found.matrix.round(6).tolist())


def _embeddings(sweep: Sweep) -> Path | None:
    found = sorted(sweep.data.dir.glob("langvec/*.lang")) if sweep.data.dir else []
    return sweep.typology.embeddings or next(iter(found), None)


def describe(
    variant: str,
    task: Task,
    sweep: Sweep,
    prepared: Prepared,
    catalogue: Catalogue,
    settled: Settled,
    links: Mapping[str, Mapping[str, int]],
) -> Part:
    trained, features, embeddings = prepared.corpus.trained, catalogue.features, _embeddings(sweep)
    similarities = {
        "structural": _stored(
            similarity.structural({language: links[language] for language in trained if language in links}),
            "needs dependency links, from UD treebanks in the data folder or from the task pos",
        ),
        "embeddings": _stored(
            similarity.embedded(embeddings, trained) if embeddings else None,
            "needs vectors for these languages, under typology.embeddings",
        ),
        "wals" if catalogue.has_wals else "features": _stored(
            similarity.agreement(catalogue.structural(), trained),
            f"needs {similarity.LEAST_SHARED_FEATURES} features that are annotated for both languages of a pair",
        ),
    }
    languages = prepared.counts
    return Part(
        task=task.name,
        variant=variant,
        setup=prepared.corpus.fingerprint,
        metric=prepared.corpus.metric,
        languages=trained,
        families={code: name for code, name in features.get(FAMILY, {}).items() if code in languages},
        genera={code: name for code, name in features.get(GENUS, {}).items() if code in languages},
        groups={name: Features(names=group.features, values=group.values) for name, group in settled.groups.items()},
        each=settled.each,
        similarities=similarities,
        sources={language: counts.version for language, counts in languages.items()},
        site=sweep.adversary.reads,
        margin=sweep.analysis.margin,
        like_paper=set(languages) == set(task.languages)
        and sweep.data.size_for(task) == sweep.data.model_copy(update={"train_size": "paper"}).size_for(task)
        and sweep.model.model_copy(update={"dropout": None, "width": Model().width}) == Model()
        and not sweep.data.held_out,
    )
