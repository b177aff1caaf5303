id: mi250x
description: AMD Instinct MI250X, one of a module's two dies
kind: rocm
patterns: ['\bMI250X\b']
precisions: [fp32, fp16, bf16]
# A module shows as two devices; the figures are for one. fp32 is the matrix rate, twice the
# vector rate. Drivers give the slightly slower MI250 the same name, so
# label such a machine with system=.
variants:
  - {name: MI250X, pattern: '\bMI250X\b', memory_gb: 64, bandwidth_gb_s: 1640, tdp_w: 250, peak_tflops: {fp32: 47.9, fp16: 191.5, bf16: 191.5}}
sources:
  memory_gb: half of the module's in stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: half of the module's in stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: half of the module's in stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: half of the module's in stas00/ml-engineering 744d01e (compute/accelerator); fp32 by the ratio in ROCm/ROCm 96e12c9 (docs/conceptual/gpu-arch/mi250.md)
