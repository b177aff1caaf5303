id: bf16
description: Mixed precision with bfloat16 compute
allow_emulated: false
