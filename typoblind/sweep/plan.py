"""From settings to runs. Everything that can be checked before training is checked here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from typoblind.config.errors import UserError
from typoblind.config.runs import EncoderFiles, Group, Run
from typoblind.config.settings import MAX_RUNS, SAMPLE, Sweep
from typoblind.config.tasks import TASKS
from typoblind.data.encode import Tokenizer
from typoblind.data.examples import Corpus
from typoblind.data.prepare import Counts, prepare
from typoblind.model.files import Shape, identify, locate, read_shape
from typoblind.results.schema import Entry, Manifest, part_label
from typoblind.typology.groups import Catalogue


@dataclass(frozen=True)
class Part:
    """One task in one variant: the runs that are compared with one another."""

    variant: str
    task: str
    corpus: Corpus
    counts: dict[str, Counts]
    catalogue: Catalogue
    groups: dict[str, Group]

    @property
    def name(self) -> str:
        return part_label(self.task, self.variant)


@dataclass
class Plan:
    sweeps: Mapping[str, Sweep]
    parts: list[Part] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def sweep(self) -> Sweep:
        return self.sweeps[""]

    def manifest(self, token: str) -> Manifest:
        settings = {name: sweep.model_dump(mode="json") for name, sweep in self.sweeps.items()}
        return Manifest(name=self.sweep.name, token=token, settings=settings, entries=self.entries, notes=self.notes)


@dataclass(frozen=True)
class _Encoder:
    files: EncoderFiles
    shape: Shape
    tokenizer: Tokenizer


def _open_encoder(name: str) -> _Encoder:
    folder = locate(name)
    return _Encoder(identify(name, folder), read_shape(folder), Tokenizer(folder))


def make_plan(sweeps: Mapping[str, Sweep]) -> Plan:
    count = sum(
        len(sweep.tasks) * len(sweep.seeds) * len(sweep.strengths_of(condition))
        for sweep in sweeps.values()
        for condition in sweep.conditions
    )
    if count > MAX_RUNS:
        raise UserError(f"the sweep has {count:,} runs and the limit is {MAX_RUNS:,}; split it into several")

    plan = Plan(sweeps)
    open_encoder = cache(_open_encoder)
    prepared: dict[tuple[object, ...], tuple[Corpus, dict[str, Counts]]] = {}
    catalogues: dict[tuple[object, ...], Catalogue] = {}
    for variant, sweep in sweeps.items():
        encoder = open_encoder(sweep.model.encoder)
        if sweep.data.max_length > encoder.shape.max_length:
            raise UserError(f"data.max_length: the encoder reads at most {encoder.shape.max_length}; lower it")
        for task in (TASKS[name] for name in sweep.tasks):
            languages = tuple(sorted(sweep.languages or task.languages))
            key = (task.name, languages, sweep.data.model_dump_json(), sweep.model.encoder)
            if key not in prepared:
                prepared[key] = prepare(task, languages, sweep.data, encoder.tokenizer)
            corpus, counts = prepared[key]
            source = (languages, sweep.typology.model_dump_json(), sweep.data.dir)
            if source not in catalogues:
                catalogues[source] = Catalogue(sweep.typology, sweep.data.dir, languages)
            names = dict.fromkeys(condition.group for condition in sweep.conditions if condition.group)
            groups = {name: catalogues[source].group(name, corpus.trained) for name in names}
            _add(plan, Part(variant, task.name, corpus, counts, catalogues[source], groups), sweep, encoder)

    if any(sweep.data.dir == SAMPLE for sweep in sweeps.values()):
        plan.notes.append("The sample is model-labelled and far too small for conclusions.")
    # Whole seeds first, so that a stopped sweep leaves a valid table.
    plan.entries.sort(key=lambda entry: sweeps[entry.variant].seeds.index(entry.seed))
    return plan


def _add(plan: Plan, part: Part, sweep: Sweep, encoder: _Encoder) -> None:
    plan.parts.append(part)
    work = 2 * encoder.shape.weights * sum(part.corpus.passes(sweep.data.train_size, sweep.training.epochs))
    for condition in sweep.conditions:
        for strength in sweep.strengths_of(condition):
            for seed in sweep.seeds:
                run = Run(
                    task=part.task,
                    condition=condition,
                    strength=strength,
                    seed=seed,
                    corpus=part.corpus.fingerprint,
                    train_size=sweep.data.train_size,
                    group=part.groups.get(condition.group),
                    encoder=encoder.files,
                    model=sweep.model,
                    training=sweep.training,
                )
                plan.runs.setdefault(run.id, run)
                plan.entries.append(
                    Entry(
                        id=run.id,
                        variant=part.variant,
                        task=part.task,
                        condition=str(condition),
                        strength=strength,
                        seed=seed,
                        work=work,
                    )
                )
