"""Decides where each language of a task comes from."""

from collections.abc import Sequence

from typoblind.config.errors import UserError
from typoblind.config.languages import language_name, three_letters
from typoblind.config.settings import Sweep
from typoblind.config.tasks import Task
from typoblind.data.files import Files, find_own, find_released
from typoblind.data.hub import PINNED, HubConfig
from typoblind.data.ud import DEFAULT_TREEBANKS, find_treebanks

Source = Files | HubConfig
_EXPECTED = {
    "pos": "ud/{0}_NAME-ud-test.conllu",
    "ner": "wikiann/test-{0}.tsv",
    "xnli": "xnli/test-{0}.tsv",
    "pawsx": "pawsx/test-{0}.tsv",
}


def task_languages(task: Task, sweep: Sweep) -> tuple[str, ...]:
    """The languages that a sweep asks of a task, whether or not they have data."""
    if languages := sweep.languages or task.languages:
        return tuple(sorted(languages))
    own = sweep.corpora[task.name]
    if not own.files:
        raise UserError(f"{task.name}: a data set on the Hub needs `languages`; list them")
    if found := find_own(own.files):
        return tuple(found)
    raise UserError(f"{own.files}: no file matches, with an ISO 639 code and train, dev or test; check the pattern")


def find_sources(task: Task, languages: Sequence[str], sweep: Sweep) -> dict[str, Source]:
    """The source of each of `languages` that has one."""
    found: dict[str, Source] = {}
    own, data = sweep.corpora.get(task.name), sweep.data
    if own and own.files:
        found |= find_own(own.files)
    elif own and own.hub:
        for code in languages:
            config = own.config.replace("{lang}", code).replace("{lang3}", three_letters(code))
            found[code] = HubConfig(own.hub, own.revision, config)
        if len(set(found.values())) < len(found):
            raise UserError(f"corpora.{task.name}.config: all languages would get the same data; put {{lang}} in it")
    elif data.dir and task.name == "pos":
        found |= find_treebanks(data.dir, languages, data.treebanks)
    elif data.dir:
        found |= find_released(task, data.dir)
    elif task.name == "pos":
        for code, treebank in (DEFAULT_TREEBANKS | data.treebanks).items():
            found[code] = HubConfig(*PINNED["pos"], f"{code}_{treebank.lower()}")
    else:  # WikiANN has many languages beyond the forty
        found = {code: HubConfig(*PINNED[task.name], code) for code in (task.languages if task.pairs else languages)}
    return {language: found[language] for language in languages if language in found}


def no_data(task: Task, language: str, sweep: Sweep) -> UserError:
    own, folder = sweep.corpora.get(task.name), sweep.data.dir
    place: object
    if own:
        place, fix = own.files, "add its files"
    elif folder:
        place, fix = folder, f"add {_EXPECTED[task.name].format(language)} and the other splits"
    else:
        place = PINNED[task.name][0]
        fix = f"name its treebank under data.treebanks.{language}" if task.name == "pos" else "use your own corpus"
    return UserError(
        f"{place}: no {task.name} data for {language} ({language_name(language)}); "
        f"{fix}, or leave it out of `languages`"
    )
