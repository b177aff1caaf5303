id: h200
description: NVIDIA H200
kind: cuda
patterns: ['\bH200\b']
precisions: [fp32, tf32, fp16, bf16, fp8]
# The H200 NVL is another card, for which no figures are listed.
variants:
  - {name: H200 SXM 141 GB, pattern: '\bH200\b(?!.*(NVL\b|PCIe))', memory_gb: 141, bandwidth_gb_s: 4800, tdp_w: 700, peak_tflops: {fp32: 67, tf32: 494.5, fp16: 989, bf16: 989, fp8: 1979}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator)
