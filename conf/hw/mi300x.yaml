id: mi300x
description: AMD Instinct MI300X
kind: rocm
patterns: ['\bMI300X\b']
precisions: [fp32, tf32, fp16, bf16, fp8]
variants:
  - {name: MI300X, pattern: '\bMI300X\b(?!.*partition)', memory_gb: 192, bandwidth_gb_s: 5300, tdp_w: 750, peak_tflops: {fp32: 163.4, tf32: 653.7, fp16: 1307.4, bf16: 1307.4, fp8: 2614.8}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: ROCm/ROCm e396b48 (docs/conceptual/gpu-arch/mi300.md); fp8 is taken as twice bf16
