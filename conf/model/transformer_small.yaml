defaults:
  - override /dataset@_global_.dataset: multi30k

id: transformer_small
description: A two-layer Transformer that learns to translate Multi30k on a CPU
version: 1
task: translation
nets:
  lightning: suite.trainers.lightning.nets.transformer:Transformer
  keras: suite.trainers.keras.nets.transformer:Transformer
init: suite.trainers.initial.text:transformer_weight
architecture: {layers: 2, width: 128, heads: 4, hidden: 256}
reference: {dataset: multi30k, train_samples: 29000, mean_length: 18}
debug:
  architecture: {layers: 1, width: 16, heads: 2, hidden: 32}
  recipe: {vocabulary: 300, batch_tokens: 256, micro_batch: 128, shapes: 1}
milestones: [5, 10, 15]

recipes:
  multi30k:
    {batch_tokens: 1024, epochs: 1, optimizer: adam, lr: 3.0e-3, beta2: 0.98, eps: 1.0e-9,
     schedule: linear, warmup_share: 0.2, label_smoothing: 0.1, eval_every_epochs: 0.2,
     vocabulary: 3072, max_length: 128, shapes: 6}

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
# Copying the English source scores 0.5.
targets:
  multi30k: {value: 18.0, kind: calibrated, source: "greedy sacreBLEU; three seeds ended at 20.6, 21.1 and 21.3"}
