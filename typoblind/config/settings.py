"""The settings of a sweep file.

A run's id leaves out settings at their defaults, so that a new setting leaves old ids alone.
Changing a default here therefore needs a new `runs.METHOD`.
"""

import math
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator, model_validator

from typoblind.config.conditions import IDENTITY, PAPER, Condition
from typoblind.config.corpora import OwnCorpus
from typoblind.config.errors import suggest
from typoblind.config.searches import Range, Strengths
from typoblind.config.section import (
    Count,
    InnerKeyError,
    Language,
    Location,
    Lower,
    Rate,
    Section,
    Seed,
    Several,
    Share,
    Whole,
    listed,
    resolve_path,
)
from typoblind.config.tasks import PAPER_TRAIN_SIZE, TASKS, Task

MAX_RUNS = 100_000
AlphaKind = Literal["free", "softmax", "identity"]


class Data(Section):
    dir: Location | None = None
    """The data folder; `--data` overrides it. `null` downloads the data, and `"@sample"` is the package's sample."""
    train_size: Count | Literal["paper"] | None = "paper"
    """Training sentences or pairs a language, drawn by the seed. `paper` is 1,000 sentences or all pairs;
    `null` takes all."""
    eval_size: Count | None = None
    """Dev and test sentences a language, the same for all seeds; `null` takes all."""
    max_length: Annotated[Count, Field(ge=8)] = 128
    """Word pieces a window. Longer sentences go through in several windows, and longer pairs are cut."""
    held_out: Annotated[tuple[Language, ...], BeforeValidator(listed)] = ()
    """Languages that are only tested, zero-shot. They have no part in training or in choosing λ."""
    treebanks: dict[Language, str] = {}
    """The UD treebank of a language, such as `{en: GUM}`."""

    def size_for(self, task: Task) -> int | None:
        if self.train_size == "paper":
            return None if task.pairs else PAPER_TRAIN_SIZE
        return self.train_size


class Typology(Section):
    wals: Location | None = None
    """A folder with WALS's CLDF files, in place of the data folder's `wals`."""
    table: Location | None = None
    """Your own feature table or CLDF folder, in place of the data folder's `features.csv`."""
    ids: dict[Language, Several[str]] = {}
    """A language's WALS id, its Glottocode or both, where its ISO code finds no entry or several."""
    groups: dict[str, Several[str]] = {}
    """Your own groups, each a list of features. They replace built-in groups of the same name."""
    groups_file: Location | None = None
    """More groups: a table with the columns `group` and `feature`."""
    coverage: Share = 0.5
    """The share of training languages that a feature of a WALS area must be annotated for."""
    embeddings: Location | None = None
    """Language embeddings to compare α with, in place of the data folder's `langvec/*.lang`."""
    zero_shot: Annotated[Literal["mean", "similarity"], Lower] = "mean"
    """A zero-shot language's row of α: the `mean` of the trained rows, or their mean weighted by its `similarity`
    to each, which is the share of features that they agree on."""


class Model(Section):
    encoder: str = "google-bert/bert-base-multilingual-cased"
    """A BERT or XLM-R encoder: a Hugging Face id or a folder."""
    width: Count = 128
    """Outputs of each language's layer."""
    sluice_layers: Whole = 1
    """Layers of the sluice, each with its own α. With 0 the task head reads the encoder, as in plain m-BERT."""
    alpha: Annotated[AlphaKind, Lower] = "free"
    """`free` is unconstrained, `softmax` has rows that sum to 1, and `identity` is fixed, so no layer is shared."""
    frozen: Whole | Literal["all"] = 0
    """The lowest so many layers of the encoder do not learn, nor do the embeddings; or `all`."""
    dropout: Annotated[Share, Field(lt=1)] | None = None
    """Dropout everywhere; `null` keeps the encoder's own (0.1 in m-BERT)."""

    @field_validator("encoder")
    @classmethod
    def _folder(cls, name: str, info: ValidationInfo) -> str:
        folder = resolve_path(name, info)
        return str(folder) if Path(folder).is_dir() or name.startswith((".", "~")) else name


class Training(Section):
    epochs: Count = 3
    """Passes over the training sentences."""
    steps: Count | None = None
    """Steps in place of `epochs`, so that less data does not also mean fewer steps and a shorter ramp of λ."""
    batch_size: Count = 32
    """Sentences a step, over all workers together."""
    lr: Rate = 5e-5
    """The encoder's peak learning rate."""
    head_lr: Rate = 1e-3
    """The peak learning rate of the language layers and the task head."""
    alpha_lr: Rate = 1e-3
    """The peak learning rate of α."""
    typology_lr: Rate = 1e-3
    """The peak learning rate of the typology heads."""
    warmup: Share = 0.1
    """The share of steps over which all rates rise; they then fall linearly."""
    weight_decay: Rate = 0.01
    """AdamW's decay of weight matrices. Embeddings, biases, norms and α have none."""
    clip: Annotated[Rate, Field(gt=0)] = 1.0
    """The largest gradient norm of each part: encoder, sluice with task head, typology heads."""

    def steps_for(self, examples: int) -> int:
        return self.steps or self.epochs * math.ceil(examples / self.batch_size)


class English(Section):
    size: Count | None = None
    """English training pairs, drawn by the seed; `null` takes all."""
    epochs: Count = 2
    """Passes over them."""
    lr: Rate | None = None
    """The encoder's peak learning rate; `null` takes `training.lr`."""


class Adversary(Section):
    schedule: Annotated[Literal["ramp", "constant"], Lower] = "ramp"
    """Blinding's λ: `ramp` rises from 0 over training, and `constant` does not."""
    reads: Annotated[Literal["cls", "mean"], Lower] = "cls"
    """What the typology heads read: `cls`, as in the paper, or the `mean` word vector."""
    head: Annotated[Literal["linear", "mlp"], Lower] = "linear"
    """`linear`, as in the paper, or `mlp`, with one hidden layer of 256 that all features share."""


class Analysis(Section):
    margin: Annotated[Rate, Field(gt=0)] = 0.5
    """The smallest difference that matters, in points: for equivalence tests and the seeds needed."""


class Resources(Section):
    workers: Count = 1
    """Ray Train workers a trial."""
    trials: Count | None = None
    """Trials at once; `null` takes as many as the devices hold."""
    cpus: Count | None = None
    """Cores a worker; `null` shares out the machine, up to 8 each."""
    gpu: bool | None = None
    """One GPU a worker; `null` uses GPUs where there are any."""
    trials_per_gpu: Count = 1
    """Trials that share each GPU. One run of small batches leaves most of a large card idle."""
    gpu_hours: Annotated[Rate, Field(gt=0)] | None = None
    """The sweep stops when it has used so many, over all its commands. Without GPUs, each worker counts as one."""
    compile: bool = False
    """Train with `torch.compile` on a few fixed shapes, and on a GPU with CUDA graphs. Untested on a GPU."""
    accumulate: Count = 1
    """Parts that a worker splits each batch into, to need less memory. The batch size stays."""
    checkpoint_minutes: Rate = 10
    """Time between a run's checkpoints."""
    precision: Annotated[Literal["auto", "bf16", "fp32"], Lower] = "auto"
    """`bf16` or `fp32`; `auto` takes bf16 where the processor has instructions for it."""

    @model_validator(mode="after")
    def _whole_cards(self) -> Self:
        if self.workers > 1 and self.trials_per_gpu > 1:
            raise InnerKeyError("trials_per_gpu", "a trial's workers cannot share a GPU; use one worker a trial")
        return self


class Sweep(Section):
    name: str
    """Results go to `<out>/<name>`. The default is the file's name."""
    corpora: dict[str, OwnCorpus] = {}
    """Your own tasks, by name."""
    tasks: Several[str] = Field(default_factory=lambda values: tuple(values.get("corpora") or ["pos"]))
    """`pos`, `ner`, `xnli`, `pawsx` or your own. The default is your `corpora`, or else `pos`."""
    languages: Several[Language] | None = None
    """ISO 639 codes; `null` takes each task's XTREME languages, or all that your own files hold."""
    conditions: Several[Condition] = tuple(map(Condition.parse, PAPER))
    """`baseline` and `MODE:GROUP`; `paper` stands for the paper's nine."""
    strengths: Strengths = Field(Strengths(), alias="lambda")
    """λ: a number, a list or a search, for both modes or under `blind` and `predict`."""
    seeds: Several[Seed] = (0, 1, 2, 3, 4)
    """A list, or a count of seeds from 0."""
    keep: bool | Several[Condition] = False
    """Keep the runs' models, about 0.4 GB each, for `typoblind export`: `true`, or a list of conditions."""
    data: Data = Data()
    typology: Typology = Typology()
    model: Model = Model()
    training: Training = Training()
    searched: Annotated[dict[str, Range], Field(validation_alias="training")] = {}
    english: English = English()
    adversary: Adversary = Adversary()
    analysis: Analysis = Analysis()
    resources: Resources = Resources()
    variants: dict[str, dict[str, Any]] = {}
    """The sweep again with some settings changed, such as `{small: {data.train_size: 100}}`."""

    @field_validator("name")
    @classmethod
    def _folder_name(cls, name: str) -> str:
        name = unicodedata.normalize("NFC", name)
        plain = all(letter.isalnum() or letter in "-_. " for letter in name)
        if not (plain and name[:1].isalnum() and len(name) <= 100) or name.startswith("mlflow"):
            raise ValueError(
                f"{name!r} cannot name a results folder; use up to 100 letters, digits and '-_.', "
                "starting with a letter or digit and not with 'mlflow'"
            )
        return name

    @field_validator("conditions", mode="before")
    @classmethod
    def _conditions(cls, value: Any) -> list[Condition]:
        texts: list[str] = []
        for item in listed(value):
            if isinstance(item, dict):  # YAML reads `blind: syntax` as a mapping
                texts += (f"{mode}:{group or ''}" for mode, groups in item.items() for group in listed(groups))
            else:
                texts += PAPER if str(item).lower() == "paper" else str(item).split(",")
        conditions = [Condition.parse(text) for text in texts]
        if Condition("placebo", IDENTITY) in conditions:
            raise ValueError(
                "shuffled identities are still identities, so placebo:language controls nothing; remove it"
            )
        return conditions

    @field_validator("keep", mode="before")
    @classmethod
    def _kept(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool):
            return value
        kept = cls._conditions(value)
        known = info.data.get("conditions", kept)
        for condition in kept:
            if condition not in known and not any(other.each for other in known):
                raise ValueError(f"{condition} is not among `conditions`; {suggest(str(condition), map(str, known))}")
        return kept

    @field_validator("corpora")
    @classmethod
    def _new_names(cls, corpora: dict[str, OwnCorpus]) -> dict[str, OwnCorpus]:
        for name in corpora:
            if not name or name.lower() in TASKS:
                raise InnerKeyError(name, f"give it a name other than {', '.join(TASKS)}")
        return corpora

    @field_validator("tasks")
    @classmethod
    def _known_tasks(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        known = {name.lower(): name for name in (*TASKS, *info.data.get("corpora", ()))} | {"paws-x": "pawsx"}
        for name in names:
            if name.lower() not in known:
                raise ValueError(f"unknown task {name!r}; {suggest(name, known.values())}")
        return tuple(dict.fromkeys(known[name.lower()] for name in names))

    @field_validator("training", "searched", mode="before")
    @classmethod
    def _part_of_training(cls, values: Any, info: ValidationInfo) -> Any:
        """`training` holds numbers and searches. A searched setting is at its default until its search ends."""
        if not isinstance(values, dict):
            return values if info.field_name == "training" else {}
        return {key: v for key, v in values.items() if isinstance(v, dict) == (info.field_name == "searched")}

    @field_validator("searched")
    @classmethod
    def _searchable(cls, ranges: dict[str, Range]) -> dict[str, Range]:
        for key, searched in ranges.items():
            if key not in Training.model_fields:
                raise InnerKeyError(key, f"unknown key; {suggest(key, Training.model_fields)}")
            if key == "typology_lr":
                raise InnerKeyError(key, "searches run on the baseline, which has no typology heads; use variants")
            for bound in searched.search:
                try:
                    Training.model_validate({key: bound})
                except ValidationError:
                    raise InnerKeyError(key, f"{bound:g} is no value of this setting; change the range") from None
        return ranges

    @field_validator("seeds", mode="before")
    @classmethod
    def _count(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return value
        if not (str(value).isdecimal() and 1 <= int(value) <= MAX_RUNS):
            raise ValueError(f"{value!r} is not a count from 1 to {MAX_RUNS:,}; give a count or a list")
        return list(range(int(value)))

    def task(self, name: str) -> Task:
        return self.corpora[name].task(name) if name in self.corpora else TASKS[name]
