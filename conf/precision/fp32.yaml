id: fp32
description: Single precision throughout, with TF32 switched off
allow_emulated: false
