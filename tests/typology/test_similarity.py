import pytest

from typoblind.config.errors import UserError
from typoblind.typology.similarity import agreement, embedded, structural


def test_structural_similarity_is_a_cosine():
    found = structural({"en": {"a": 3, "b": 4}, "fi": {"a": 2}, "ja": {}})
    assert (found.languages, found.matrix.tolist()) == (
        ["en", "fi"],
        [[1, pytest.approx(0.6)], [pytest.approx(0.6), 1]],
    )


def test_embeddings_are_found_under_any_of_a_languages_codes(tmp_path):
    (tmp_path / "v").write_text("3 2\neng 1 0\n\nswh 1 1 \nFI 0 2\n")
    found = embedded(tmp_path / "v", ["en", "fi", "ja", "sw"])
    assert (found.languages, found.matrix[0].round(2).tolist()) == (["en", "fi", "sw"], [1, 0, 0.71])
    (tmp_path / "v").write_text("eng 1 0\nfin 0,5 1\n")
    with pytest.raises(UserError, match="v:2: "):
        embedded(tmp_path / "v", ["en"])


def test_agreement_counts_shared_features_and_leaves_out_a_language_with_too_few():
    features = [{"en": "a", "fi": value} for value in "aaabb"] + [{"en": "a", "af": "a"}]
    found = agreement(features, ["af", "en", "fi"])
    assert (found.languages, found.matrix.tolist()) == (["en", "fi"], [[1, 0.6], [0.6, 1]])
