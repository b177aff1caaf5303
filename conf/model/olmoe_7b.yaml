defaults:
  - override /dataset@_global_.dataset: gsm8k

id: olmoe_7b
description: OLMoE-1B-7B (Muennighoff and others), a mixture of 64 experts with 8 active
version: 1
task: packed_lm
nets:
  lightning: suite.trainers.lightning.nets.language:LanguageModel
  keras: suite.trainers.keras.nets.decoder:Decoder  # which says that it has no experts
repo: allenai/OLMoE-1B-7B-0924  # or a folder with that repository's files
architecture:  # as in its config.json
  {model_type: olmoe, num_hidden_layers: 16, hidden_size: 2048, intermediate_size: 1024, num_attention_heads: 16,
   num_key_value_heads: 16, num_experts: 64, num_experts_per_tok: 8, vocab_size: 50304, tie_word_embeddings: false,
   rms_norm_eps: 1.0e-5, rope_theta: 10000.0, max_position_embeddings: 4096}
init: suite.trainers.initial.text:language_weight
reference: {dataset: gsm8k, classes: 50304, train_samples: 600}
debug:
  architecture:
    {num_hidden_layers: 2, hidden_size: 64, intermediate_size: 64, num_attention_heads: 4, num_key_value_heads: 4,
     num_experts: 4, num_experts_per_tok: 2}
  recipe: {sequence_length: 64, batch_size: 4, micro_batch: 0, eval_examples: 16}
  reference: {classes: 256, train_samples: 64}

recipes:
  gsm8k:
    {sequence_length: 2048, batch_size: 8, micro_batch: 2, epochs: 1, lr: 2.0e-4, warmup_share: 0.05,
     optimizer: adamw, lr_rule: sqrt, beta2: 0.95, clip_norm: 1.0, schedule: linear, eval_every_epochs: 0.25}
methods:  # what each changes in the recipe; the first is the default
  lora: {}
  qlora: {}
  full: {lr: 1.0e-5}
  pretrain: {lr: 3.0e-4, batch_size: 32, weight_decay: 0.1}
