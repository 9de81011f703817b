import shutil

import pytest
from support import SHARED, needs_shared

from typoblind.config.errors import UserError
from typoblind.config.settings import Typology
from typoblind.config.tasks import XTREME
from typoblind.typology.groups import Catalogue

LANGUAGES = ["de", "eu", "ja", "wo"]
FILES = {
    # `wol` is Wolof's ISO code and another language's WALS id.
    "languages.csv": "ID,Name,ISO639P3code,Family\nger,German,deu,Indo-European\nbsq,Basque,eus,\n"
    "jpn,Japanese,jpn,\nwlf,Wolof,wol,Niger-Congo\nwol,Woleaian,woe,Austronesian\n",
    "values.csv": "ID,Language_ID,Parameter_ID,Value\n1,ger,83A,3\n2,bsq,83A,1\n3,jpn,83A,1\n4,wlf,83A,2\n"
    "5,wol,83A,1\n6,ger,84A,1\n7,bsq,84A,1\n8,jpn,85A,1\n9,wlf,85A,2\n10,ger,1A,1\n11,wol,1A,2\n",
}
LAYOUTS = {
    "2020": {"parameters.csv": "ID,Area\n83A,Word Order\n84A,Word Order\n85A,Word Order\n1A,Phonology\n"},
    "2020.4": {
        "parameters.csv": "ID,Chapter_ID\n83A,83\n84A,84\n85A,85\n1A,1\n",
        "chapters.csv": "ID,Area_ID\ns1,\n83,6\n84,6\n85,6\n1,1\n",
        "areas.csv": "ID,Name\n1,Phonology\n6,Word Order\n",
    },
}


@pytest.fixture(params=LAYOUTS)
def data(request, tmp_path):
    (tmp_path / "wals").mkdir()
    for name, text in (FILES | LAYOUTS[request.param]).items():
        (tmp_path / "wals" / name).write_text(text)
    return tmp_path


def test_an_area_gives_the_features_that_vary_and_cover_enough(data):
    group = Catalogue(Typology(), data, LANGUAGES).group("syntax", LANGUAGES)
    assert (group.features, group.values) == (("83A", "85A"), ((0, -1), (1, -1), (1, 0), (2, 1)))
    assert Catalogue(Typology(coverage=0.6), data, LANGUAGES).group("syntax", LANGUAGES).features == ("83A",)


def test_isolates_are_not_one_family(data):
    group = Catalogue(Typology(), data, LANGUAGES).group("genealogy", LANGUAGES)
    assert group.values == ((0,), (1,), (2,), (3,))


def test_a_users_table_adds_to_wals(data):
    (data / "features.csv").write_text("language,tone\nde,no\nja,pitch\n")
    catalogue = Catalogue(Typology(groups={"mine": ["tone", "83A"]}), data, LANGUAGES)
    assert catalogue.group("mine", LANGUAGES).values == ((0, 0), (-1, 1), (1, 1), (-1, 2))


@pytest.mark.parametrize(
    ("name", "message"),
    [("phonology", "has no feature"), ("syntaxx", "did you mean 'syntax'"), ("84A", "differs")],
)
def test_unusable_groups_are_refused(data, name, message):
    with pytest.raises(UserError, match=message):
        Catalogue(Typology(), data, LANGUAGES).group(name, LANGUAGES)


@needs_shared
def test_both_releases_of_wals_give_the_same_groups_for_the_forty(tmp_path):
    for path in [*(SHARED / "wals/cldf-v2020.4").iterdir(), SHARED / "wals/cldf/values.csv"]:
        shutil.copy(path, tmp_path)
    early, late = Catalogue(Typology(), SHARED, XTREME), Catalogue(Typology(wals=tmp_path), None, XTREME)
    for name, count in {"syntax": 26, "morphology": 12, "phonology": 17, "genealogy": 1}.items():
        assert len(early.group(name, XTREME).features) == count
        assert early.group(name, XTREME) == late.group(name, XTREME)
