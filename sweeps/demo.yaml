# A few minutes on a laptop. The sample is model-labelled and far too small for conclusions.
name: demo
tasks: [pos]
languages: [en, es, ru, fi, tr, hi, ja, id]
conditions: [baseline, "blind:syntax", "predict:syntax"]
lambda: 1.0
seeds: 3
data: {dir: "@sample"}
typology:
  groups:
    syntax: [object_verb, adposition, genitive_noun, adjective_noun, demonstrative_noun]
training: {epochs: 3, batch_size: 16}
