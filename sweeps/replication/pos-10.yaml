# The paper's nine conditions and two controls at λ = 1, and word order again at the values that a search picks.
name: pos-10
tasks: [pos]
languages: [en, es, ru, fi, tr, hi, ja, he, id, eu]
conditions: [paper, "placebo:syntax", "erase:83A"]
lambda: 1.0
seeds: 5
data: {train_size: 160, eval_size: 100}
training: {epochs: 2, batch_size: 16}
variants:
  searched:
    conditions: [baseline, "blind:syntax", "predict:syntax"]
    lambda: {search: [0.01, 10], trials: 6}
