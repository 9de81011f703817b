import pytest

from typoblind.config.errors import UserError
from typoblind.typology.table import read_features

CLEAN = "language,order,cases\nen,SVO,2\nno,SVO,2\nja,SOV,\nnan,none,0\n"
VALUES = {
    "order": {"en": "SVO", "no": "SVO", "ja": "SOV", "nan": "none"},
    "cases": {"en": "2", "no": "2", "nan": "0"},
}


def read(tmp_path, text):
    (tmp_path / "f.csv").write_bytes(text.encode())
    return read_features(tmp_path / "f.csv").values


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My features, 2nd try\n\n" + CLEAN + ",,\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("language", "Language").replace("en,", "ENG,").replace("no,SVO,2", "no,svo,2.0"),
        CLEAN.replace("SOV,", "SOV,?").replace("no,SVO", "no,SVO.\u200b"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == VALUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "eng,SOV,1\n", ":6: en is also on line 2"),
        (CLEAN + "Welsh,VSO,1\n", ":6: .*write 'cy'"),
        (CLEAN + "cy,VSO\n", ":6: 2 cells"),
        (CLEAN + "cy,VSO,1,2\n", ":6: 4 cells"),
        (CLEAN + "cy,NA,1\n", ":6: 'NA' under order could be a value or a gap"),
        (CLEAN.replace("en,", 'en,"'), ":2: .*quotes"),
        (CLEAN.replace("cases", "order"), "two columns"),
        (CLEAN.replace("language", "x"), "no header"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)
