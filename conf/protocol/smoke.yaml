id: smoke
description: A few steps, to see that it runs; never ranked
window_s: 0
steps: 3
