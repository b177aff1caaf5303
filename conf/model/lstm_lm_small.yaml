defaults:
  - override /dataset@_global_.dataset: wikitext2

id: lstm_lm_small
description: The LSTM at 2 x 64, over the 2,000 commonest words; minutes on a CPU
version: 1
task: recurrent_lm
nets:
  lightning: suite.trainers.lightning.nets.lstm:LstmLanguageModel
  keras: suite.trainers.keras.nets.lstm:LstmLanguageModel
architecture: {layers: 2, width: 64}
init: suite.trainers.initial.text:lstm_weight
options:
  tokenizer: {train: words, vocabulary: 2000}
reference: {dataset: wikitext2, classes: 2000, train_samples: 59676}
debug:
  architecture: {layers: 1, width: 16}
  recipe: {sequence_length: 8, batch_size: 4}
  reference: {classes: 100}

recipes:
  wikitext2:
    {sequence_length: 35, batch_size: 20, eval_streams: 20, epochs: 0.8, lr: 20, lr_rule: none, momentum: 0,
     clip_norm: 0.25, schedule: linear, eval_every_epochs: 0.2}

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
# A unigram model scores 110.6, and a bigram model with Witten-Bell smoothing 44.3.
targets:  # perplexity per word, with all but the 2,000 commonest as <unk>
  wikitext2: {value: 42, kind: calibrated, source: "seeds 1 to 3 end at 38.57, 37.67 and 37.86"}
