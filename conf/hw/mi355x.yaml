id: mi355x
description: AMD Instinct MI355X
kind: rocm
patterns: ['\bMI355X\b']
precisions: [fp32, fp16, bf16, fp8]
variants:
  - {name: MI355X, pattern: '\bMI355X\b(?!.*partition)', memory_gb: 288, bandwidth_gb_s: 8000, tdp_w: 1400, peak_tflops: {fp32: 157.3, fp16: 2500, bf16: 2500, fp8: 5000}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator); fp8 is taken as twice bf16
