description: Generating images by removing noise
data: [images]
prepare: suite.data.generation:prepare_diffusion
batches: suite.tasks.image_diffusion:ImageDiffusion
metric: {name: Fréchet distance (ResNet-18), lower_is_better: true, is_share: false}
extra: vision
architecture:
  widths: a list with the channels of each resolution
recipe:
  image_size:
  flip:
  zero_init:
  average_decay: {check: number, maximum: 1}
  sampling_steps: {check: whole, maximum: 1000}
  fresh_noise: {check: flag}
  distance_samples: {check: whole, minimum: 2, maximum: 100000}
  feature_size: {check: whole, minimum: 32, maximum: 512}
