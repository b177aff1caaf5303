defaults:
  - override /dataset@_global_.dataset: digits

id: toy_mlp
description: The 5,000-parameter network of casual benchmarks, here to show what it fails to measure
version: 1
task: image_classification
nets:
  lightning: suite.trainers.lightning.nets.mlp:toy_mlp
  keras: suite.trainers.keras.nets.mlp:toy_mlp
reference: {dataset: digits, classes: 10, train_samples: 1437}
milestones: [0.5, 0.6, 0.7, 0.8, 0.9]

recipes:
  digits: {image_size: 8, batch_size: 32, epochs: 20, optimizer: adamw, lr: 0.01, lr_rule: sqrt}

targets:
  digits: {value: 0.95, kind: provisional}
