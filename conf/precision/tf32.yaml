id: tf32
description: Single precision storage with TF32 matrix products and convolutions
allow_emulated: false
