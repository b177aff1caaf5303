defaults:
  - override /dataset@_global_.dataset: wmt14

id: transformer_base
description: Transformer base (Vaswani et al.), for translation
version: 1
task: translation
nets:
  lightning: suite.trainers.lightning.nets.transformer:Transformer
  keras: suite.trainers.keras.nets.transformer:Transformer
init: suite.trainers.initial.text:transformer_weight
architecture: {layers: 6, width: 512, heads: 8, hidden: 2048}
# The paper's layers with its "about 37000" shared tokens. It reports 65 M, which would need about 40,700 tokens.
reference: {dataset: wmt14, train_samples: 4508785, mean_length: 30, params: 63082496}
debug:
  architecture: {layers: 1, width: 16, heads: 2, hidden: 32}
  recipe: {vocabulary: 300, batch_tokens: 256, micro_batch: 128, shapes: 1}
milestones: [10, 15, 20]

recipes:
  wmt14:  # the paper's: about 100,000 steps, of which 4,000 warm up
    {batch_tokens: 32768, micro_batch: 8192, epochs: 20, optimizer: adam, lr: 7.0e-4, beta2: 0.98, eps: 1.0e-9,
     schedule: inverse_sqrt, warmup_share: 0.04, label_smoothing: 0.1, dropout: 0.1, eval_every_epochs: 0.5,
     vocabulary: 37000, max_length: 256, shapes: 12}

targets:
  wmt14: {value: 24.0, kind: provisional, source: "our guess for greedy decoding and sacreBLEU; the paper's 27.3 is tokenised BLEU of beam search on averaged checkpoints"}
