defaults:
  - override /dataset@_global_.dataset: gsm8k

id: smollm2_135m
description: SmolLM2-135M (Allal and others), fine-tuned in minutes on a CPU
version: 1
task: packed_lm
nets:
  lightning: suite.trainers.lightning.nets.language:LanguageModel
  keras: suite.trainers.keras.nets.decoder:Decoder
repo: HuggingFaceTB/SmolLM2-135M  # or a folder with that repository's files
architecture:  # as in its config.json
  {model_type: llama, num_hidden_layers: 30, hidden_size: 576, intermediate_size: 1536, num_attention_heads: 9,
   num_key_value_heads: 3, vocab_size: 49152, tie_word_embeddings: true, rms_norm_eps: 1.0e-5, rope_theta: 100000.0,
   max_position_embeddings: 8192}
init: suite.trainers.initial.text:language_weight
reference: {dataset: gsm8k, classes: 49152, train_samples: 1800}
debug:
  architecture: {num_hidden_layers: 2, hidden_size: 64, intermediate_size: 128, num_attention_heads: 4, num_key_value_heads: 2}
  recipe: {sequence_length: 64, batch_size: 4, micro_batch: 0, eval_examples: 16}
  reference: {classes: 256, train_samples: 64}

recipes:
  gsm8k:  # 24 steps of about 8 problems each
    &short {sequence_length: 768, batch_size: 2, micro_batch: 2, epochs: 0.0252, lr: 1.0e-3, warmup_share: 0.08,
            optimizer: adamw, lr_rule: sqrt, beta2: 0.95, clip_norm: 1.0, schedule: linear,
            eval_every_epochs: 0.0042, eval_examples: 32}
  chat: &own {<<: *short, sequence_length: 2048, micro_batch: 1, epochs: 1, lr: 5.0e-4, eval_every_epochs: 0.25, eval_examples: 200}
  text: *own
methods:  # what each changes in the recipe; the first is the default
  lora: {}
  qlora: {}
  full: {lr: 1.0e-4}
  pretrain: {lr: 1.0e-3, weight_decay: 0.1}

targets:  # nats for each answer token
  gsm8k: {value: 0.91, kind: calibrated, source: "seeds 0 to 2 end at 0.874, 0.882 and 0.880"}
