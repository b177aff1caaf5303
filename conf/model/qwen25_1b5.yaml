defaults:
  - override /dataset@_global_.dataset: gsm8k

id: qwen25_1b5
description: Qwen2.5-1.5B (Qwen team), a dense model with tied embeddings
version: 1
task: packed_lm
nets:
  lightning: suite.trainers.lightning.nets.language:LanguageModel
  keras: suite.trainers.keras.nets.decoder:Decoder
repo: Qwen/Qwen2.5-1.5B  # or a folder with that repository's files
architecture:  # as in its config.json
  {model_type: qwen2, num_hidden_layers: 28, hidden_size: 1536, intermediate_size: 8960, num_attention_heads: 12,
   num_key_value_heads: 2, vocab_size: 151936, tie_word_embeddings: true, rms_norm_eps: 1.0e-6, rope_theta: 1000000.0,
   max_position_embeddings: 131072}
init: suite.trainers.initial.text:language_weight
reference: {dataset: gsm8k, classes: 151936, train_samples: 700}
debug:
  architecture: {num_hidden_layers: 2, hidden_size: 64, intermediate_size: 128, num_attention_heads: 4, num_key_value_heads: 2}
  recipe: {sequence_length: 64, batch_size: 4, micro_batch: 0, eval_examples: 16}
  reference: {classes: 256, train_samples: 64}

recipes:
  gsm8k:
    {sequence_length: 2048, batch_size: 8, micro_batch: 4, epochs: 1, lr: 2.0e-4, warmup_share: 0.05,
     optimizer: adamw, lr_rule: sqrt, beta2: 0.95, clip_norm: 1.0, schedule: linear, eval_every_epochs: 0.25}
methods:  # what each changes in the recipe; the first is the default
  lora: {}
  qlora: {}
  full: {lr: 1.0e-5}
  pretrain: {lr: 3.0e-4, batch_size: 32, weight_decay: 0.1}
