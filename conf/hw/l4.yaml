id: l4
description: NVIDIA L4
kind: cuda
patterns: ['\bL4\b']
precisions: [fp32, tf32, fp16, bf16, fp8]
variants:
  - {name: L4, pattern: '\bL4\b', memory_gb: 24, bandwidth_gb_s: 300, tdp_w: 72, peak_tflops: {fp32: 30.3, tf32: 60, fp16: 121, bf16: 121, fp8: 242}}
sources:
  memory_gb: Wikipedia's GPU lists (voidful/gpu-info-api, 2025)
  bandwidth_gb_s: Wikipedia's GPU lists (voidful/gpu-info-api, 2025)
  tdp_w: Wikipedia's GPU lists (voidful/gpu-info-api, 2025)
  peak_tflops: Lightning 2.6.6 (fabric/utilities/throughput.py); fp8 is taken as twice bf16
