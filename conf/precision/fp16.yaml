id: fp16
description: Mixed precision with float16 compute and dynamic loss scaling
allow_emulated: false
