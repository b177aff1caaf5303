id: gb300
description: NVIDIA GB300
kind: cuda
patterns: ['\bGB300\b']
precisions: [fp32, tf32, fp16, bf16, fp8]
# The figures are for one GPU. The source gives neither its memory nor its bandwidth.
variants:
  - {name: GB300, pattern: '\bGB300\b', tdp_w: 1400, peak_tflops: {fp32: 80, tf32: 1250, fp16: 2500, bf16: 2500, fp8: 5000}}
sources:
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator); fp8 is taken as twice bf16
