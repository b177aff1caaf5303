description: Giving each image one class
data: [images]
prepare: suite.data.prepare:prepare_images
batches: suite.tasks.image_classification:ImageClassification
metric: {name: top-1}
recipe:
  {image_size, label_smoothing, bn_momentum, bn_eps, zero_init, crop, shift_px, crop_min_area, flip, eval_crop,
   cutout_px}
for_user_models: {dataset: digits, recipe: {image_size: 32}}
