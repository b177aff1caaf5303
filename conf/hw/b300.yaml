id: b300
description: NVIDIA B300
kind: cuda
patterns: ['\bB300\b']
precisions: [fp32, tf32, fp16, bf16, fp8]
variants:
  - {name: B300 SXM 288 GB, pattern: '\bB300\b', memory_gb: 288, bandwidth_gb_s: 8000, tdp_w: 1000, peak_tflops: {fp32: 80, tf32: 1125, fp16: 2250, bf16: 2250, fp8: 4500}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator); fp8 is taken as twice bf16
