id: gb200
description: NVIDIA GB200
kind: cuda
patterns: ['\bGB200\b']
precisions: [fp32, tf32, fp16, bf16, fp8]
# A superchip has two GPUs; the figures are for one.
variants:
  - {name: GB200 186 GB, pattern: '\bGB200\b', memory_gb: 186, bandwidth_gb_s: 8000, tdp_w: 1200, peak_tflops: {fp32: 80, tf32: 1250, fp16: 2500, bf16: 2500, fp8: 5000}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator)
