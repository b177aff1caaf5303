defaults:
  - override /dataset@_global_.dataset: squad_small

id: bert_tiny_squad
description: BERT-Tiny, fine-tuned to answer questions in minutes on a CPU
version: 1
task: question_answering
nets:
  lightning: suite.trainers.lightning.nets.bert:span_finder
  keras: suite.trainers.keras.nets.bert:span_finder
architecture: {layers: 2, width: 128, heads: 2}
init: suite.trainers.initial.text:normal_weight
pretrained:
  repo: google/bert_uncased_L-2_H-128_A-2
  path: null  # a folder with that repository's files, instead of a download
  convert: suite.data.bert_names:backbone
options:
  tokenizer: {repo: google-bert/bert-base-uncased, path: null}  # the same for every size
# The parameters are the encoder's and the span head's, without the pooler.
reference: {dataset: squad_small, classes: 30522, train_samples: 11877, params: 4369666}
debug:
  architecture: {layers: 1, width: 16, heads: 2}
  recipe: {batch_size: 4, sequence_length: 64, question_length: 24, stride: 32, length_buckets: 1}
  reference: {classes: 100, train_samples: 64}
milestones: [0.15, 0.2, 0.25]

recipes:
  squad_small:  # half a pass, at a rate that suits so small a network
    {batch_size: 32, epochs: 0.5, optimizer: adamw, lr: 1.0e-3, lr_rule: sqrt, eps: 1.0e-6, weight_decay: 0.01,
     schedule: linear, warmup_share: 0.1, clip_norm: 1.0, dropout: 0.0, eval_every_epochs: 0.125,
     sequence_length: 384, stride: 128, question_length: 64, answer_length: 30, length_buckets: 6}

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
# Before fine-tuning, F1 is 0.062.
targets:
  squad_small: {value: 0.27, kind: calibrated, source: "below the 0.295, 0.344 and 0.299 of three seeds"}
