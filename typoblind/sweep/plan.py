"""From settings to recipes for runs. Everything that can be checked before training is checked here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from typoblind.config.conditions import PAPER_MODES
from typoblind.config.errors import UserError
from typoblind.config.runs import EncoderFiles
from typoblind.config.section import SAMPLE
from typoblind.config.settings import MAX_RUNS, Sweep
from typoblind.config.tasks import TASKS, Task
from typoblind.data.encode import Tokenizer
from typoblind.data.examples import Corpus
from typoblind.data.links import TreebankLinks
from typoblind.data.prepare import Prepared, prepare
from typoblind.data.sources import Source, find_sources, no_data, task_languages
from typoblind.model.files import Shape, identify, locate, read_shape
from typoblind.results.schema import Manifest, part_label
from typoblind.sweep.conditions import settle
from typoblind.sweep.describe import describe
from typoblind.sweep.order import Order
from typoblind.sweep.recipe import CorpusFacts, Recipe
from typoblind.sweep.schedule import count_runs, searched_groups
from typoblind.typology.catalogue import Catalogue
from typoblind.typology.similarity import closeness


@dataclass(frozen=True)
class Planned:
    """One task in one variant."""

    recipe: Recipe
    prepared: Prepared
    catalogue: Catalogue


@dataclass
class Plan:
    sweeps: Mapping[str, Sweep]
    parts: list[Planned] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def sweep(self) -> Sweep:
        return self.sweeps[""]

    @property
    def recipes(self) -> list[Recipe]:
        return [part.recipe for part in self.parts]

    @property
    def corpora(self) -> dict[str, Corpus]:
        both = (corpus for part in self.parts for corpus in (part.prepared.corpus, part.prepared.english))
        return {corpus.fingerprint: corpus for corpus in both if corpus}

    @property
    def order(self) -> Order:
        settings = {name: sweep.model_dump(mode="json") for name, sweep in self.sweeps.items()}
        manifest = Manifest(name=self.sweep.name, token="", settings=settings, entries=[], notes=self.notes)
        own = {r.encoder.fingerprint: Path(r.encoder.name) for r in self.recipes if r.encoder.revision is None}
        return Order(manifest, self.recipes, self.sweep.resources, self.corpora, own)


@dataclass(frozen=True)
class _Encoder:
    files: EncoderFiles
    shape: Shape
    tokenizer: Tokenizer
    links: TreebankLinks


def _open_encoder(name: str) -> _Encoder:
    folder = locate(name)
    tokenizer = Tokenizer(folder)
    return _Encoder(identify(name, folder), read_shape(folder), tokenizer, TreebankLinks(tokenizer))


def make_plan(sweeps: Mapping[str, Sweep]) -> Plan:
    _check_size(sum(len(s.tasks) * len(s.seeds) * len(s.conditions) for s in sweeps.values()))
    plan = Plan(sweeps)
    open_encoder = cache(_open_encoder)
    prepared: dict[str, Prepared] = {}
    catalogues: dict[str, Catalogue] = {}
    for variant, sweep in sweeps.items():
        sources = _sources(sweep, variant, plan.notes)
        encoder = open_encoder(sweep.model.encoder)
        if sweep.data.max_length > encoder.shape.max_length:
            raise UserError(f"data.max_length: the encoder reads at most {encoder.shape.max_length}; lower it")
        languages = sorted({language for found in sources.values() for language in found})
        if unknown := set(sweep.data.held_out) - set(languages):
            raise UserError(f"data.held_out: {min(unknown)} is not among the sweep's languages; add it to `languages`")
        catalogue = catalogues.setdefault(
            repr((languages, sweep.typology, sweep.data.dir)), Catalogue(sweep.typology, sweep.data.dir, languages)
        )
        if not sweep.data.dir and any(task.name in TASKS for task in sources):
            catalogue.need_wals()  # for the report's families, too
        for task, found in sources.items():
            key = repr((task, found, sweep.data, sweep.model.encoder))
            if key not in prepared:
                prepared[key] = prepare(task, found, _english(task, sweep), sweep.data, encoder.tokenizer)
            recipe = _recipe(variant, task, sweep, prepared[key], catalogue, encoder, plan.notes)
            plan.parts.append(Planned(recipe, prepared[key], catalogue))
            _check_size(sum(sum(count_runs(recipe)) for recipe in plan.recipes))
    if any(sweep.data.dir == SAMPLE for sweep in sweeps.values()):
        plan.notes.append("The sample is model-labelled and far too small for conclusions.")
    return plan


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise UserError(f"the sweep has at least {runs:,} runs and the limit is {MAX_RUNS:,}; split it into several")


def _sources(sweep: Sweep, variant: str, notes: list[str]) -> dict[Task, dict[str, Source]]:
    """One list of languages serves several tasks: a task may leave out those that it never had."""
    asked = {task: task_languages(task, sweep) for task in map(sweep.task, sweep.tasks)}
    sources = {task: find_sources(task, languages, sweep) for task, languages in asked.items()}
    for task, languages in asked.items():
        lacking = [language for language in languages if language not in sources[task]]
        for language in lacking:
            if language in task.languages or not sources[task] or not any(language in s for s in sources.values()):
                raise no_data(task, language, sweep)
        if lacking:
            notes.append(f"{part_label(task.name, variant)} has no data for {', '.join(lacking)} and goes without.")
    return sources


def _english(task: Task, sweep: Sweep) -> Source | None:
    if not task.english_stage:
        return None
    if source := find_sources(task, ["en"], sweep).get("en"):
        return source
    raise UserError(f"{task.name}: no English training data for its first stage; add train-en.tsv")


def _recipe(
    variant: str, task: Task, sweep: Sweep, data: Prepared, catalogue: Catalogue, encoder: _Encoder, notes: list[str]
) -> Recipe:
    label, corpus = part_label(task.name, variant), data.corpus
    model, layers = sweep.model, encoder.shape.layers
    if model.frozen != "all" and model.frozen > layers:
        raise UserError(f"{label}: model.frozen is {model.frozen}, and the encoder has {layers} layers; lower it")
    frozen = model.frozen in {"all", layers} or sweep.training.lr == 0
    settled = settle(sweep, catalogue, corpus.trained, label, frozen=frozen)
    notes += settled.notes
    links = data.links or {language: encoder.links.of(language, sweep) for language in corpus.trained}
    english = CorpusFacts(data.english.fingerprint, data.english.pieces(sweep.english.size)) if data.english else None
    recipe = Recipe(
        part=describe(variant, task, sweep, data, catalogue, settled, links),
        sweep=sweep,
        conditions=tuple(settled.conditions),
        groups=settled.groups,
        encoder=encoder.files,
        shape=encoder.shape,
        lenders=_lenders(corpus, catalogue, label) if sweep.typology.zero_shot == "similarity" else {},
        corpus=CorpusFacts(corpus.fingerprint, corpus.pieces(sweep.data.size_for(task))),
        english=english,
    )
    searches = {mode: searched_groups(recipe, mode)[0] for mode in PAPER_MODES}
    scored = [s for mode, s in searches.items() if s and (s.rule == "score" or mode == "predict")]
    if (scored or sweep.searched) and not corpus.splits["dev"]:
        raise UserError(f"{label}: a search by score needs dev data, and no language has any; add a dev split")
    return recipe


def _lenders(corpus: Corpus, catalogue: Catalogue, label: str) -> dict[str, tuple[float, ...]]:
    lenders = {}
    for language in (code for code in corpus.splits["test"] if code not in corpus.trained):
        if not (weights := closeness(catalogue.structural(), language, corpus.trained)):
            raise UserError(
                f"{label}: {language} shares too few features with the trained languages to weigh them; "
                "leave it out, or set typology.zero_shot to mean"
            )
        lenders[language] = weights
    return lenders
