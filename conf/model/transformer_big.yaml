defaults:
  - override /dataset@_global_.dataset: wmt14

id: transformer_big
description: Transformer big (Vaswani et al.), for translation
version: 1
task: translation
nets:
  lightning: suite.trainers.lightning.nets.transformer:Transformer
  keras: suite.trainers.keras.nets.transformer:Transformer
init: suite.trainers.initial.text:transformer_weight
architecture: {layers: 6, width: 1024, heads: 16, hidden: 4096}
# The paper's layers with its "about 37000" shared tokens. It reports 213 M, which would need about 35,800 tokens.
reference: {dataset: wmt14, train_samples: 4508785, mean_length: 30, params: 214245376}
debug:
  architecture: {layers: 1, width: 16, heads: 2, hidden: 32}
  recipe: {vocabulary: 300, batch_tokens: 256, micro_batch: 128, shapes: 1}
milestones: [10, 15, 20]

recipes:
  wmt14:  # the paper's: about 300,000 steps, of which 4,000 warm up
    {batch_tokens: 32768, micro_batch: 4096, epochs: 60, optimizer: adam, lr: 4.94e-4, beta2: 0.98, eps: 1.0e-9,
     schedule: inverse_sqrt, warmup_share: 0.0133, label_smoothing: 0.1, dropout: 0.3, eval_every_epochs: 0.5,
     vocabulary: 37000, max_length: 256, shapes: 12}

targets:
  wmt14: {value: 25.0, kind: provisional, source: "our guess for greedy decoding and sacreBLEU; the paper's 28.4 is tokenised BLEU of beam search on averaged checkpoints"}
