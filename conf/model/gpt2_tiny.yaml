defaults:
  - override /dataset@_global_.dataset: wikitext2

id: gpt2_tiny
description: GPT-2's design at 2 layers of width 64, over 1,024 learned tokens; minutes on a CPU
version: 1
task: causal_lm
nets:
  lightning: suite.trainers.lightning.nets.gpt2:Gpt2
  keras: suite.trainers.keras.nets.gpt2:Gpt2
architecture: {layers: 2, width: 64, heads: 2, positions: 32}
init: suite.trainers.initial.text:gpt2_weight
options:
  tokenizer: {train: bpe, vocabulary: 1024}
reference: {dataset: wikitext2, classes: 1024, train_samples: 131500}
debug:
  architecture: {layers: 1, width: 16}
  recipe: {sequence_length: 16, batch_size: 4}
  reference: {classes: 100}

recipes:
  wikitext2:
    {sequence_length: 32, batch_size: 32, epochs: 0.4, optimizer: adamw, lr: 4.0e-3, lr_rule: sqrt, beta2: 0.95,
     weight_decay: 0.1, clip_norm: 1.0, schedule: linear, warmup_share: 0.05, eval_every_epochs: 0.1}

# The seeds ran the whole recipe (target=none threads=1, fp32), on Lightning and Keras.
# A unigram model scores 352.6, and a bigram model with Witten-Bell smoothing 43.3.
targets:  # perplexity per token of this tokenizer
  wikitext2: {value: 41, kind: calibrated, source: "seeds 1 to 3 end at 39.04, 38.89 and 39.41"}
