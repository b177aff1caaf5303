id: full
description: Train to the target, or to the recipe's end
window_s: 1.0
