id: throughput
description: Train until the rate has settled; no evaluation
window_s: 1.0
min_time_s: 10
max_time_s: 60
tolerance: 0.02
