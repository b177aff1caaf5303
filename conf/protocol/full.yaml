id: full
description: Train to the target, or to the recipe's end
window_s: 1.0
# These apply where dataset=synthetic turns the run into protocol=throughput.
min_time_s: null
max_time_s: null
tolerance: null
