defaults:
  - override /dataset@_global_.dataset: fashion_mnist

id: dcgan_small
description: DCGAN at 32 px and half the width, for minutes on a CPU
version: 1
task: image_gan
nets:
  lightning: suite.trainers.lightning.nets.dcgan:dcgan
  keras: suite.trainers.keras.nets.dcgan:dcgan
init: suite.trainers.initial.generators:dcgan_weight
options:
  features_path: null  # a folder with timm/resnet18.a1_in1k's model.safetensors, instead of a download
architecture: {width: 32, latent_size: 100}
reference: {dataset: fashion_mnist, classes: 10, train_samples: 60000}
debug:
  architecture: {width: 8}
  recipe: {image_size: 8, batch_size: 8, distance_samples: 16, feature_size: 32}

recipes:
  fashion_mnist:
    {image_size: 32, batch_size: 32, epochs: 0.4, optimizer: adam, lr: 1.0e-3, momentum: 0.5, lr_rule: none,
     schedule: linear, eval_every_epochs: 0.1, distance_samples: 256, feature_size: 64}

# Seed 0 ends at 147 on Lightning and 142 on Keras. Training images score 28, and random pixels 319.
targets:
  fashion_mnist: {value: 190, kind: provisional}
