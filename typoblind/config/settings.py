"""The settings of a sweep file.

A run's id leaves out settings at their defaults, so that a new setting leaves old ids alone.
Changing a default here therefore needs a new `runs.METHOD`.
"""

from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from typoblind.config.conditions import MODES, PAPER, Condition
from typoblind.config.errors import suggest
from typoblind.config.languages import language_code
from typoblind.config.tasks import TASKS

SAMPLE = Path(__file__).parents[1] / "sample"
MAX_RUNS = 100_000
MAX_SEED = 999_999
"""Seeds above this are reserved for tuning, so that no reported run shares a seed with a search."""

Item = TypeVar("Item", bound=Hashable)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(items: tuple[Item, ...]) -> tuple[Item, ...]:
    if not items:
        raise ValueError("the list is empty; give at least one item")
    return tuple(dict.fromkeys(items))


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"{str(value).lower()} is not a number; write a number")
    return value


def _path(value: Any, info: ValidationInfo) -> Any:
    """A path in a sweep file starts from the file's folder."""
    if value == "@sample":
        return SAMPLE
    if isinstance(value, str) and info.context:
        return (info.context["folder"] / Path(value).expanduser()).resolve()
    return value


def _task(name: str) -> str:
    if name.lower() not in TASKS:
        raise ValueError(f"unknown task {name!r}; {suggest(name, TASKS)}")
    return name.lower()


Several = Annotated[tuple[Item, ...], BeforeValidator(_listed), AfterValidator(_distinct)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_number)]
Rate = Annotated[float, Field(ge=0), BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED), BeforeValidator(_number)]
Language = Annotated[str, AfterValidator(language_code)]
Location = Annotated[Path, BeforeValidator(_path)]
Precision = Literal["auto", "bf16", "fp32"]


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"unknown key; {suggest(key, known)}")
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values if isinstance(values, dict) else ():
            if key not in known:
                raise UnknownKeyError(str(key), known)
        return {} if values is None else values


class Data(Section):
    dir: Location | None = None
    """The data folder; `--data` overrides it. `"@sample"` is the sample in the package."""
    train_size: Count | None = 1000
    """Training sentences a language, drawn by the seed; `null` takes all."""
    eval_size: Count | None = None
    """Dev and test sentences a language, the same for all seeds; `null` takes all."""
    max_length: Annotated[Count, Field(ge=8)] = 128
    """Word pieces a window. Longer sentences go through in several windows."""
    treebanks: dict[Language, str] = {}
    """The UD treebank of a language, such as `{en: GUM}`."""


class Typology(Section):
    wals: Location | None = None
    """A folder with WALS's CLDF files, in place of the data folder's `wals`."""
    table: Location | None = None
    """Your own feature table, in place of the data folder's `features.csv`."""
    groups: dict[str, Several[str]] = {}
    """Your own groups, each a list of features. They replace built-in groups of the same name."""
    coverage: Share = 0.5
    """The share of training languages that a feature of a WALS area must be annotated for."""


class Model(Section):
    encoder: str = "google-bert/bert-base-multilingual-cased"
    """A BERT or XLM-R encoder: a Hugging Face id or a folder."""
    width: Count = 128
    """Outputs of each language's layer."""
    dropout: Annotated[Share, Field(lt=1)] | None = None
    """Dropout everywhere; `null` keeps the encoder's own (0.1 in m-BERT)."""

    @field_validator("encoder")
    @classmethod
    def _folder(cls, name: str, info: ValidationInfo) -> str:
        folder = _path(name, info)
        return str(folder) if Path(folder).is_dir() or name.startswith((".", "~")) else name


class Training(Section):
    epochs: Count = 3
    """Passes over the training sentences."""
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


class Resources(Section):
    workers: Count = 1
    """Ray Train workers a trial."""
    trials: Count | None = None
    """Trials at once; `null` takes as many as the devices hold."""
    cpus: Count | None = None
    """Cores a worker; `null` shares out the machine, up to 8 each."""
    gpu: bool | None = None
    """One GPU a worker; `null` uses GPUs where there are any."""
    precision: Precision = "auto"
    """`bf16` or `fp32`; `auto` takes bf16 where the processor has instructions for it."""


class Strengths(Section):
    blind: Several[Rate] = (1.0,)
    """λ of the `blind` conditions."""
    predict: Several[Rate] = (1.0,)
    """λ of the `predict` conditions."""


class Sweep(Section):
    name: str
    """Results go to `<out>/<name>`. The default is the file's name."""
    tasks: Several[Annotated[str, AfterValidator(_task)]] = ("pos",)
    """The tasks to train."""
    languages: Several[Language] | None = None
    """ISO 639 codes; `null` takes each task's XTREME languages."""
    conditions: Several[Condition] = tuple(map(Condition.parse, PAPER))
    """`baseline`, `blind:GROUP` and `predict:GROUP`; `paper` stands for the paper's nine."""
    strengths: Strengths = Field(Strengths(), alias="lambda")
    """λ: a number or a list, for both modes or under `blind` and `predict`."""
    seeds: Several[Seed] = (0, 1, 2, 3, 4)
    """A list, or a count of seeds from 0."""
    data: Data = Data()
    typology: Typology = Typology()
    model: Model = Model()
    training: Training = Training()
    resources: Resources = Resources()
    variants: dict[str, dict[str, Any]] = {}
    """The sweep again with some settings changed, such as `{small: {data.train_size: 100}}`."""

    @field_validator("name")
    @classmethod
    def _folder_name(cls, name: str) -> str:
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
        for item in _listed(value):
            if isinstance(item, dict):  # YAML reads `blind: syntax` as a mapping
                texts += (f"{mode}:{group or ''}" for mode, groups in item.items() for group in _listed(groups))
            else:
                texts += PAPER if str(item).lower() == "paper" else str(item).split(",")
        return [Condition.parse(text) for text in texts]

    @field_validator("strengths", mode="before")
    @classmethod
    def _both_modes(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else dict.fromkeys(MODES, value)

    @field_validator("seeds", mode="before")
    @classmethod
    def _count(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return value
        if not (str(value).isdecimal() and 1 <= int(value) <= MAX_RUNS):
            raise ValueError(f"{value!r} is not a count from 1 to {MAX_RUNS:,}; give a count or a list")
        return list(range(int(value)))

    def strengths_of(self, condition: Condition) -> tuple[float | None, ...]:
        return getattr(self.strengths, condition.mode) if condition.group else (None,)
