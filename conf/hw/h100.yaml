id: h100
description: NVIDIA H100
kind: cuda
patterns: ['\bH100\b']
precisions: [fp32, tf32, fp16, bf16, fp8]
variants:
  - {name: H100 SXM 80 GB, pattern: 'H100 80GB HBM3|H100-SXM5?-80GB', memory_gb: 80, bandwidth_gb_s: 3350, tdp_w: 700, peak_tflops: {fp32: 67, tf32: 494.5, fp16: 989, bf16: 989, fp8: 1979}}
  - {name: H100 PCIe 80 GB, pattern: 'H100.PCIe', memory_gb: 80, bandwidth_gb_s: 2000, tdp_w: 350, peak_tflops: {fp32: 51.2, tf32: 378, fp16: 756, bf16: 756, fp8: 1513}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator); for PCIe, Wikipedia's GPU lists (voidful/gpu-info-api, 2025)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator); for PCIe in fp32, Lightning 2.6.6 (fabric/utilities/throughput.py)
