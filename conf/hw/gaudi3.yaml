id: gaudi3
description: Intel Gaudi 3
kind: hpu
patterns: ['\bHL-3(25|38)|\bGaudi(\W|\(R\))*3\b']
precisions: [fp32, bf16]  # those that suite trains in; the card also has tf32 and fp16
# bf16 is at the 1,600 MHz that it ships with; the white paper's 1,835 assumes 1,750 MHz. The HL-338
# is the PCIe card, for which no figures are listed.
variants:
  - {name: Gaudi3, pattern: '\bHL-325L?\b|\bGaudi(\W|\(R\))*3\b(?!.*(PCIe|HL-338))', memory_gb: 128, bandwidth_gb_s: 3700, tdp_w: 900, peak_tflops: {fp32: 229, bf16: 1677}}
sources:
  memory_gb: stas00/ml-engineering 744d01e (compute/accelerator)
  bandwidth_gb_s: stas00/ml-engineering 744d01e (compute/accelerator)
  tdp_w: stas00/ml-engineering 744d01e (compute/accelerator)
  peak_tflops: stas00/ml-engineering 744d01e (compute/accelerator)
