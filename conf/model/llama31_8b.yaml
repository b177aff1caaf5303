defaults:
  - override /dataset@_global_.dataset: gsm8k

id: llama31_8b
description: Llama 3.1 8B (Meta); its weights are gated
version: 1
task: packed_lm
nets:
  lightning: suite.trainers.lightning.nets.language:LanguageModel
  keras: suite.trainers.keras.nets.decoder:Decoder
repo: meta-llama/Llama-3.1-8B  # or a folder with that repository's files
architecture:  # as in its config.json
  {model_type: llama, num_hidden_layers: 32, hidden_size: 4096, intermediate_size: 14336, num_attention_heads: 32,
   num_key_value_heads: 8, vocab_size: 128256, tie_word_embeddings: false, rms_norm_eps: 1.0e-5, rope_theta: 500000.0,
   max_position_embeddings: 131072,
   rope_scaling: {rope_type: llama3, factor: 8.0, low_freq_factor: 1.0, high_freq_factor: 4.0,
                  original_max_position_embeddings: 8192}}
init: suite.trainers.initial.text:language_weight
reference: {dataset: gsm8k, classes: 128256, train_samples: 600}
debug:
  architecture: {num_hidden_layers: 2, hidden_size: 64, intermediate_size: 128, num_attention_heads: 4, num_key_value_heads: 2}
  recipe: {sequence_length: 64, batch_size: 4, micro_batch: 0, eval_examples: 16}
  reference: {classes: 256, train_samples: 64}

recipes:
  gsm8k:
    {sequence_length: 2048, batch_size: 8, micro_batch: 1, epochs: 1, lr: 2.0e-4, warmup_share: 0.05,
     optimizer: adamw, lr_rule: sqrt, beta2: 0.95, clip_norm: 1.0, schedule: linear, eval_every_epochs: 0.25}
methods:  # what each changes in the recipe; the first is the default
  lora: {}
  qlora: {}
  full: {lr: 1.0e-5}
  pretrain: {lr: 3.0e-4, batch_size: 32, weight_decay: 0.1}
