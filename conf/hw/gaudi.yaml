id: gaudi
description: Intel Gaudi, the first generation; for prices and imports only
kind: hpu
patterns: ['\bHL-20[05]\b|\bGaudi\b(?!(\W|\(R\))*[23]\b)']
precisions: [fp32, bf16]
retired: Intel's last release for the first Gaudi, 1.21, has PyTorch 2.6, and suite needs 2.11 or later
# No source gives its peaks.
variants:
  - {name: Gaudi, pattern: '\bHL-20[05]\b|\bGaudi\b(?!(\W|\(R\))*[23]\b)', memory_gb: 32, tdp_w: 350}
sources:
  memory_gb: hl-smi output of 2022-07-21 in the README of the rm-runner package
  tdp_w: hl-smi output of 2022-07-21 in the README of the rm-runner package (the power cap)
