# A reviewer's questions: is the effect of blinding due to the sluice, the encoder, the data's size, or one feature?
name: ablations
tasks: [pos]
languages: [en, es, ru, fi, tr, hi, ja, he, id, eu]
conditions: [baseline, "blind:syntax"]
lambda: 1.0
seeds: 5
data: {train_size: 160, eval_size: 100}
training: {steps: 200, batch_size: 16}
typology:
  groups:
    order: [81A, 83A, 85A, 86A, 87A]
variants:
  no sluice: {model.sluice_layers: 0}
  no sharing: {model.alpha: identity}
  two layers: {model.sluice_layers: 2}
  softmax: {model.alpha: softmax}
  frozen: {model.frozen: 8}
  less data: {data.train_size: 8}
  held out: {data.held_out: [es, tr], typology.zero_shot: similarity}
  features: {conditions: [baseline, "blind:each(order)"]}
