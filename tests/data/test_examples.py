import itertools

import numpy as np
import pytest
import torch
from support import plan_for
from transformers import AutoTokenizer

from typoblind.data.batches import by_length, pack, shuffled
from typoblind.data.encode import Tokenizer, encode_pairs, encode_tagged
from typoblind.data.examples import Corpus, Examples
from typoblind.data.text import Row


def encode(folder, *sentences, max_length=128):
    rows = [Row(words, ["x"] * len(words)) for words in sentences]
    return encode_tagged(rows, Tokenizer(folder), ["x"], max_length)


def sentences(examples):
    ends = np.cumsum(examples.total(examples.lengths))
    return [tuple(pieces) for pieces in np.split(examples.pieces, ends[:-1])]


@pytest.mark.parametrize("name", ["bert", "xlmr", "mbert"])
def test_words_encode_as_transformers_encodes_them(request, name):
    folder = request.getfixturevalue(name)
    words = ["Paris'te", "two words", "学生", "#", "_", "собака", "."]
    expected = AutoTokenizer.from_pretrained(folder)(words, is_split_into_words=True)
    examples = encode(folder, words)
    assert examples.pieces.tolist() == expected["input_ids"]
    assert examples.reads.tolist() == [expected.word_ids().index(word) for word in range(len(words))]


@pytest.mark.parametrize("name", ["bert", "xlmr", "mbert"])
def test_pairs_encode_as_transformers_encodes_them(request, name):
    folder = request.getfixturevalue(name)
    pairs = [("a dog", "no"), ("the cat sat " * 20, "it is so")]
    expected = AutoTokenizer.from_pretrained(folder)(*zip(*pairs, strict=True), truncation=True, max_length=24)
    examples, cut = encode_pairs([Row(list(pair), ["x"]) for pair in pairs], Tokenizer(folder), ["x"], 24)
    assert (sentences(examples), cut) == ([*map(tuple, expected["input_ids"])], 1)
    segments = np.concatenate(expected.get("token_type_ids") or [np.zeros(len(examples.pieces))])
    assert pack(examples, torch.device("cpu")).segments_P.tolist() == segments.tolist()


def test_text_is_normalised_and_special_tokens_in_it_stay_text(bert):
    assert sentences(encode(bert, ["cafe\u0301"])) == sentences(encode(bert, ["café"]))
    assert encode(bert, ["[SEP]"]).pieces.tolist().count(Tokenizer(bert).last) == 1


def test_windows_hold_every_word_once_and_are_of_similar_length(bert):
    random, tokenizer = np.random.default_rng(0), Tokenizer(bert)
    texts = [["abcde"[: random.integers(1, 6)] for _ in range(random.integers(1, 200))] for _ in range(50)]
    examples = encode(bert, *texts, max_length=32)
    assert examples.lengths.max() <= 32
    for index, words in enumerate(texts):
        one = examples.take(np.array([index]))
        inner = [piece for piece in one.pieces if piece not in (tokenizer.first, tokenizer.last)]
        assert inner == tokenizer.split(words, 30)[0].tolist()
        starts = np.repeat(np.cumsum(one.lengths) - one.lengths, one.targets)
        assert one.pieces[starts + one.reads].tolist() == [inner[0]] * len(words)  # each begins with `a`
    assert encode(bert, ["a"] * 31, max_length=32).targets.tolist() == [16, 15]


def test_the_sample_is_drawn_by_the_seed_whatever_the_other_languages(bert):
    corpus, english = plan_for(bert).corpus, plan_for(bert, languages="en", conditions="baseline")
    assert np.bincount(corpus.sample(5, 0).languages).tolist() == [5] * 4
    assert sentences(corpus.sample(5, 0)) != sentences(corpus.sample(5, 1))
    assert set(sentences(corpus.sample(5, 0))) < set(sentences(corpus.sample(9, 0)))
    assert sentences(english.corpus.sample(5, 0)) == sentences(corpus.sample(5, 0))[:5]
    assert len(corpus.sample(None, 0)) == len(corpus.sample(1000, 0)) == 64


def test_each_epoch_holds_every_sentence_once_in_mixed_batches(bert):
    examples = plan_for(bert).corpus.sample(None, 0)
    batches = list(itertools.islice(shuffled(examples, 24, seed=0), 2 * -(-len(examples) // 24)))
    assert [len(batch) for batch in batches] == [24, 24, 16] * 2
    first, second = (sentences(Examples.join(epoch)) for epoch in (batches[:3], batches[3:]))
    assert first != second
    assert sorted(first) == sorted(second) == sorted(sentences(examples))
    assert all(len(set(batch.languages)) > 2 for batch in batches)
    assert sorted(np.concatenate(by_length(examples, 100))) == list(range(64))


def test_a_saved_corpus_loads_the_same(bert, tmp_path):
    corpus = plan_for(bert).corpus
    (tmp_path := tmp_path / "corpus").write_bytes(corpus.to_bytes())
    assert (Corpus.load(tmp_path).fingerprint, Corpus.load(tmp_path).trained) == (
        corpus.fingerprint,
        corpus.trained,
    )
