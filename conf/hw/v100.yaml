id: v100
description: NVIDIA V100
patterns: ['\bV100']
# Peaks are dense TFLOP/s. Sources: Lightning 2.6.6 (fabric/utilities/throughput.py) for peaks;
# Wikipedia's GPU lists (voidful/gpu-info-api, 2025) for memory, bandwidth and power.
variants:
  - {name: V100 SXM2 16 GB, pattern: 'V100-SXM2-16GB', memory_gb: 16, bandwidth_gb_s: 900, tdp_w: 300, peak_tflops: &sxm {fp32: 15.7, fp16: 125}}
  - {name: V100 SXM2 32 GB, pattern: 'V100-SXM2-32GB', memory_gb: 32, bandwidth_gb_s: 900, tdp_w: 300, peak_tflops: *sxm}
  - {name: V100 PCIe 16 GB, pattern: 'V100-PCIE-16GB', memory_gb: 16, bandwidth_gb_s: 900, tdp_w: 250, peak_tflops: &pcie {fp32: 14, fp16: 112}}
  - {name: V100 PCIe 32 GB, pattern: 'V100-PCIE-32GB', memory_gb: 32, bandwidth_gb_s: 900, tdp_w: 250, peak_tflops: *pcie}
