# Is a drop under blinding about typology? Blinding beside its placebo, language identity, and erasure.
name: controls
tasks: [pos]
languages: [en, es, ru, fi, tr, hi, ja, he, id, eu]
conditions:
  - baseline
  - blind: [syntax, 83A, language]
  - placebo: [syntax, 83A]
  - erase: [83A, language]
lambda: 1.0
seeds: 5
data: {train_size: 160, eval_size: 100}
training: {epochs: 2, batch_size: 16}
