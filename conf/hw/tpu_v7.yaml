id: tpu_v7
description: Google TPU v7 (TPU7x, Ironwood); for prices and imports only
kind: tpu
patterns: ['\bTPU.?v?7x?\b|\bIronwood\b']
precisions: [bf16]
retired: A TPU v7 chip shows as two devices, which suite cannot yet place
# Figures are for one chip. No source gives its rated power.
variants:
  - {name: TPU v7, pattern: '\bTPU.?v?7x?\b|\bIronwood\b', memory_gb: 192, peak_tflops: {bf16: 2307}}
sources:
  memory_gb: tpu-info 0.14.2 (tpu_info/device.py)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator)
