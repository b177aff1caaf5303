id: mi325x
description: AMD Instinct MI325X
kind: rocm
patterns: ['\bMI325X\b']
precisions: [fp32, tf32, fp16, bf16, fp8]
variants:
  - {name: MI325X, pattern: '\bMI325X\b(?!.*partition)', memory_gb: 256, bandwidth_gb_s: 6000, tdp_w: 1000, peak_tflops: {fp32: 163.4, tf32: 653.7, fp16: 1300, bf16: 1300, fp8: 2600}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator); fp8 is taken as twice bf16
