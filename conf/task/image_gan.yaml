description: Generating images against a discriminator
data: [images]
prepare: suite.data.generation:prepare_gan
batches: suite.tasks.image_gan:ImageGan
metric: {name: Fréchet distance (ResNet-18), lower_is_better: true, is_share: false}
architecture:
  latent_size: the length of the noise from which an image is made
recipe:
  image_size:
  flip:
  bn_momentum:
  bn_eps:
  distance_samples: {check: whole, minimum: 2, maximum: 100000}
  feature_size: {check: whole, minimum: 32, maximum: 512}
