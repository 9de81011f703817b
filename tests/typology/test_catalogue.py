import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from support import SHARED, needs_shared, write_files

from typoblind.config.errors import UserError
from typoblind.config.files import digest
from typoblind.config.settings import Typology
from typoblind.config.tasks import XTREME
from typoblind.typology import wals
from typoblind.typology.catalogue import Catalogue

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


GRAMBANK = {
    "languages.csv": "ID,Name,Glottocode,ISO639P3code,Family_name,Language_level_ID\nstan1295,German,stan1295,,"
    "Indo-European,stan1295\nbasq1248,Basque,basq1248,,,basq1248\nnucl1347,Wolof,nucl1347,,Atlantic-Congo,nucl1347\n"
    "toky1238,Tokyo,toky1238,,Japonic,nucl1643\n",
    "parameters.csv": "ID,Name\nGB020,a\nGB021,b\nGB130,c\n",
    "values.csv": "ID,Language_ID,Parameter_ID,Value\n1,stan1295,GB020,1\n2,basq1248,GB020,0\n3,nucl1347,GB020,?\n"
    "4,toky1238,GB020,0\n5,stan1295,GB021,1\n6,nucl1347,GB021,0\n7,stan1295,GB130,1\n8,basq1248,GB130,2\n",
}


def test_grambank_is_matched_by_glottocode_and_its_groups_come_from_a_file(tmp_path):
    write_files(tmp_path, GRAMBANK | {"groups.csv": "My groups\nFeature;Group\ngb02*;Articles\nGB130;order\n"})
    settings = Typology(table=tmp_path, ids={"wol": "nucl1347"}, groups_file=tmp_path / "groups.csv")
    catalogue = Catalogue(settings, None, LANGUAGES)
    articles = catalogue.group("articles", LANGUAGES)
    assert (articles.features, articles.values) == (("GB020", "GB021"), ((0, 0), (1, -1), (1, -1), (-1, 1)))
    assert catalogue.group("genealogy", LANGUAGES).values == ((0,), (1,), (2,), (3,))


def test_an_ambiguous_or_absent_code_needs_an_id(data):
    with (data / "wals/languages.csv").open("a") as file:
        file.write("wlg,Gambian Wolof,wol,Niger-Congo\n")
    with pytest.raises(UserError, match=r"wo matches wlf \(Wolof\), wlg .*typology.ids.wo"):
        Catalogue(Typology(), data, LANGUAGES).group("syntax", LANGUAGES)
    with pytest.raises(UserError, match="WALS has no entry 'xyz'"):
        Catalogue(Typology(ids={"ja": "xyz", "wo": "wlf"}), data, LANGUAGES).group("syntax", LANGUAGES)
    catalogue = Catalogue(Typology(ids={"wo": "wlf", "qaa": "wol"}), data, ["qaa", "wo"])
    assert [catalogue.entry("qaa"), catalogue.entry("wo")] == ["Woleaian (wol)", "Wolof (wlf)"]


def test_wals_is_downloaded_once_and_checked(data, cache, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=data / "wals")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(wals, "RELEASE", f"http://127.0.0.1:{server.server_port}/")
        with pytest.raises(UserError, match=f"fetch languages.csv.* and put them in {cache}/wals-2020"):
            Catalogue(Typology(), None, LANGUAGES).group("syntax", LANGUAGES)  # these are not the released files
        monkeypatch.setattr(wals, "SHA256", {path.name: digest(path) for path in (data / "wals").iterdir()})
        downloaded = Catalogue(Typology(), None, LANGUAGES).group("syntax", LANGUAGES)
        server.shutdown()
    assert downloaded == Catalogue(Typology(), None, LANGUAGES).group("syntax", LANGUAGES)
    assert downloaded.features == ("83A", "85A")


@needs_shared
def test_the_pinned_hashes_are_those_of_the_release():
    assert {name: digest(SHARED / "wals/cldf" / name) for name in wals.SHA256} == wals.SHA256


def test_wals_lends_its_glottocodes_to_grambank(tmp_path):
    wals_files = dict.fromkeys(("parameters.csv", "values.csv"), "ID,Language_ID,Parameter_ID\n")
    wals_files["languages.csv"] = "ID,Name,ISO639P3code,Glottocode\nwlf,Wolof,wol,nucl1347\n"
    settings = Typology(
        table=write_files(tmp_path / "grambank", GRAMBANK), wals=write_files(tmp_path / "wals", wals_files)
    )
    assert Catalogue(settings, None, ["de", "wo"]).group("GB021", ["de", "wo"]).values == ((0,), (1,))
