id: gaudi2
description: Intel Gaudi 2
kind: hpu
patterns: ['\bHL-225|\bGaudi(\W|\(R\))*2\b']
precisions: [fp32, bf16]  # those that suite trains in; the card also has tf32 and fp16
variants:
  - {name: Gaudi2, pattern: '\bHL-225[BH]?\b|\bGaudi(\W|\(R\))*2\b', memory_gb: 96, bandwidth_gb_s: 2460, tdp_w: 600, peak_tflops: {bf16: 432}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator)
