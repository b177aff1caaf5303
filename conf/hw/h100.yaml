id: h100
description: NVIDIA H100
patterns: ['\bH100\b']
# Peaks are dense TFLOP/s. Sources: stas00/ml-engineering 744d01e (compute/accelerator); for the
# PCIe card, Lightning 2.6.6 (fp32) and Wikipedia's GPU lists (power).
variants:
  - {name: H100 SXM 80 GB, pattern: 'H100 80GB HBM3|H100-SXM5?-80GB', memory_gb: 80, bandwidth_gb_s: 3350, tdp_w: 700, peak_tflops: {fp32: 67, tf32: 494.5, fp16: 989, bf16: 989}}
  - {name: H100 PCIe 80 GB, pattern: 'H100.PCIe', memory_gb: 80, bandwidth_gb_s: 2000, tdp_w: 350, peak_tflops: {fp32: 51.2, tf32: 378, fp16: 756, bf16: 756}}
