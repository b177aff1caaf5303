defaults:
  - override /dataset@_global_.dataset: fashion_mnist

id: ddpm_small
description: A narrow diffusion UNet at 16 px, for minutes on a CPU
version: 1
task: image_diffusion
nets:
  lightning: suite.trainers.lightning.nets.ddpm:ddpm
  keras: suite.trainers.keras.nets.ddpm:ddpm
init: suite.trainers.initial.generators:ddpm_weight
options:
  features_path: null  # a folder with timm/resnet18.a1_in1k's model.safetensors, instead of a download
architecture: {widths: [16, 32, 32], attention_levels: [], depth: 1, groups: 4}
reference: {dataset: fashion_mnist, classes: 10, train_samples: 60000}
debug:
  architecture: {widths: [8], groups: 2}
  recipe: {image_size: 8, batch_size: 8, sampling_steps: 2, distance_samples: 16, feature_size: 32}

recipes:
  fashion_mnist:
    {image_size: 16, batch_size: 16, epochs: 0.24, optimizer: adam, lr: 6.0e-3, beta2: 0.99, lr_rule: none,
     schedule: linear, warmup_share: 0.05, clip_norm: 1,
     zero_init: "*.conv2.weight *.to_out.0.weight conv_out.weight", average_decay: 0.99,
     eval_every_epochs: 0.08, sampling_steps: 10, fresh_noise: true, distance_samples: 256, feature_size: 64}

# Seed 0 ends at 95 on Lightning and 84 on Keras. Training images score 21, and random pixels 257.
targets:
  fashion_mnist: {value: 130, kind: provisional}
