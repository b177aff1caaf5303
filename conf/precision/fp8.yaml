id: fp8
description: Linear layers in 8 bits through torchao, and the rest in bfloat16; Lightning only
allow_emulated: false
