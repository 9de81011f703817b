import pytest
from support import SHARED, needs_shared, plan_for

from typoblind.config.errors import UserError
from typoblind.config.groups import Group
from typoblind.config.settings import Typology
from typoblind.typology.catalogue import Catalogue


@pytest.mark.parametrize(
    ("columns", "rank"),
    [(["aabb"], 1), (["aabb", "xxyy"], 1), (["aabb", "abab"], 2), (["abcd"], 3), (["aabb", "ab  ", "  ab"], 3)],
)
def test_rank(columns, rank):
    group = Group.of({column: [cell.strip() or None for cell in column] for column in columns})
    assert (group.rank, group.is_identity) == (rank, rank == 3)


def test_a_placebo_deals_the_rows_anew_among_the_annotated_languages():
    group = Group.of({"a": [*"xxxyy", None], "b": [*"ppqq", None, None]})
    shuffles = [group.shuffled(seed) for seed in range(20)]
    assert len(set(shuffles)) > 5
    for shuffled in shuffles:
        assert shuffled != group
        assert shuffled.values[-1] == (-1, -1)
        assert sorted(map(shuffled.values.count, shuffled.values)) == sorted(map(group.values.count, group.values))


def test_a_placebo_has_a_shuffle_a_seed_and_its_blindings_lambda(bert):
    languages = ["en", "es", "ru", "fi", "tr", "hi", "ja", "id"]
    changes = {"lambda": {"blind": 3}, "seeds": 3, "languages": languages}
    runs = plan_for(bert, conditions=["blind:syntax", "placebo:syntax"], **changes).runs.values()
    assert ({run.strength for run in runs}, len({run.group for run in runs})) == ({3}, 4)


def test_a_placebo_that_equals_its_blinding_is_refused_and_full_rank_erases_identity(bert):
    with pytest.raises(UserError, match="controls nothing"):
        plan_for(bert, conditions="placebo:genealogy")  # four languages of four families
    planned = plan_for(bert, conditions=["erase:genealogy", "erase:language", "erase:object_verb"])
    assert [entry.condition for entry in planned.entries] == ["erase:language", "erase:object_verb"]
    assert "erase:genealogy is reported as erase:language" in planned.plan.notes[0]


@needs_shared
def test_ten_languages_are_told_apart_by_each_area():
    ten = ["en", "es", "ru", "fi", "tr", "hi", "ja", "he", "id", "eu"]
    catalogue = Catalogue(Typology(), SHARED, ten)
    assert [catalogue.group(name, ten).rank for name in ("syntax", "morphology", "phonology", "83A")] == [9, 9, 9, 1]
