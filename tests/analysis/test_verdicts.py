import pytest
from synthetic import write_study

import typoblind


@pytest.mark.parametrize(
    ("study", "phrases"),
    [
        (
            {},
            [
                "was fooled (",
                "not gone",
                "still there as typology",
                "score dropped (-",
                "costs the same as its placebo",
            ],
        ),
        ({"adversary": (0.2, 95)}, ["was not fooled (95% right"]),
        ({"adversary": (3.0, 10)}, ["misled"]),
        ({"probes": (61, 0.5)}, ["no fresh probe finds the information"]),
        ({"probes": (99, 0.5)}, ["not gone", "not shown to be there as typology"]),
        ({"effects": {"blind": -2}}, ["costs more than its placebo"]),
        ({"effects": {}}, ["stayed within 0.5 points"]),
        ({"seeds": 1}, ["drop in score is not established", "one seed allows no test"]),
        ({"conditions": ["blind:syntax"]}, ["no baseline", "without a placebo"]),
    ],
)
def test_the_sentence_follows_the_figures(tmp_path, study, phrases):
    write_study(tmp_path, **{"conditions": ["baseline", "blind:syntax", "placebo:syntax"], "languages": 12} | study)
    (verdict,) = typoblind.load(tmp_path).verdicts["verdict"]
    assert [phrase for phrase in phrases if phrase not in verdict] == []
