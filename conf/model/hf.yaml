defaults:
  - override /dataset@_global_.dataset: gsm8k

id: hf
description: Any causal language model that transformers loads; needs model.repo
version: 1
task: packed_lm
nets:
  lightning: suite.trainers.lightning.nets.language:LanguageModel
  keras: suite.trainers.keras.nets.decoder:Decoder
repo: null  # ORG/NAME on the Hugging Face hub, or a folder
trust_remote_code: false  # whether the repository's own Python code may run
init: suite.trainers.initial.text:language_weight
reference: {dataset: gsm8k, train_samples: 1400}

recipes:
  gsm8k:
    {sequence_length: 1024, batch_size: 8, micro_batch: 1, epochs: 1, lr: 2.0e-4, warmup_share: 0.05,
     optimizer: adamw, lr_rule: sqrt, beta2: 0.95, clip_norm: 1.0, schedule: linear, eval_every_epochs: 0.25}
methods:  # what each changes in the recipe; the first is the default
  lora: {}
  qlora: {}
  full: {lr: 1.0e-5}
  pretrain: {lr: 3.0e-4, batch_size: 32, weight_decay: 0.1}
