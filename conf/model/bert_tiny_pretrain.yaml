defaults:
  - override /dataset@_global_.dataset: wikitext2

id: bert_tiny_pretrain
description: A one-layer BERT, pre-trained in a minute on a CPU
version: 1
task: masked_lm
nets:
  lightning: suite.trainers.lightning.nets.bert:token_guesser
  keras: suite.trainers.keras.nets.bert:token_guesser
architecture: {layers: 1, width: 64, heads: 4}
init: suite.trainers.initial.text:narrow_net_weight
options:
  tokenizer: {train: wordpiece, vocabulary: 512, lowercase: true, special_tokens: ["[PAD]", "[CLS]", "[SEP]", "[MASK]"], path: null}
reference: {dataset: wikitext2, classes: 512, train_samples: 100000}
debug:
  architecture: {layers: 1, width: 16, heads: 2}
  recipe:
    {batch_size: 4, micro_batch: 2, sequence_length: 16, later_phases: [{batch_size: 2, sequence_length: 32}]}
  reference: {classes: 100, train_samples: 64}
milestones: [0.2, 0.25]

recipes:
  wikitext2:  # very short sequences first: on them it soon learns to attend to its neighbours
    {sequence_length: 8, batch_size: 192, epochs: 0.24, lr: 8.0e-3, warmup_share: 0.05, final_lr_share: 0.8,
     optimizer: lamb, lr_rule: sqrt, eps: 1.0e-6, beta2: 0.98, weight_decay: 0.01, schedule: linear,
     clip_norm: 1.0, dropout: 0.0, mask_share: 0.3, eval_every_epochs: 0.24,
     later_phases:
       [{sequence_length: 16, batch_size: 96, epochs: 0.16, mask_share: 0.2, final_lr_share: 0, eval_every_epochs: 0.04}]}

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
# Copying what is shown, with the commonest token for [MASK], scores 0.128.
targets:
  wikitext2: {value: 0.27, kind: calibrated, source: "below the 0.297, 0.293 and 0.297 of three seeds"}
