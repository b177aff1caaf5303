# US dollars for one device. An hour is on demand and includes its server; card_usd is the bare card.
# Providers and dates differ from row to row, so decide on your own quotes: see docs/reference/cost.md.
# Where a source carries no date, the date is the day on which it was read.
format: 1
quotes:
  - {device: K80, usd_per_hour: 0.90, date: 2023-08-16, source: AWS p2.xlarge via the-full-stack/website 2bddc6d}
  - {device: T4, usd_per_hour: 0.53, date: 2023-08-16, source: AWS g4dn.xlarge via the-full-stack/website 2bddc6d}
  - {device: V100 SXM2 16 GB, usd_per_hour: 3.06, date: 2023-08-16, source: AWS p3.2xlarge via the-full-stack/website 2bddc6d}
  - {device: A100 PCIe 40 GB, usd_per_hour: 1.10, date: 2025-03-07, source: Lambda (form factor not stated) via the-full-stack/website 2bddc6d}
  - {device: A100 SXM 40 GB, usd_per_hour: 0.66, date: &read 2026-12-25, source: &vast Vast (undated there) via skypilot-org/skypilot-catalog 0082b04}
  - {device: A100 PCIe 80 GB, usd_per_hour: 1.39, date: 2025-11-16, source: &runpod_2025 Runpod via tugot17/gpu-price-tracker 718a831}
  - {device: A100 SXM 80 GB, usd_per_hour: 1.59, date: 2026-08-22, source: &runpod Runpod Secure via fenggg1988/gpu-price-tracker 1c92028}
  - {device: H100 PCIe 80 GB, usd_per_hour: 2.39, date: 2025-11-16, source: *runpod_2025}
  - {device: H100 SXM 80 GB, usd_per_hour: 3.29, date: 2026-08-22, source: *runpod}
  - {device: H200, usd_per_hour: 4.59, date: 2026-08-22, source: *runpod}
  - {device: B200, usd_per_hour: 6.79, date: 2026-08-22, source: *runpod}
  - {device: L4, usd_per_hour: 0.80, date: *read, source: 'Modal, the GPU only (undated there), via skypilot-org/skypilot-catalog 9a84671'}
  - {device: L40S, usd_per_hour: 0.60, date: *read, source: *vast}
  - {device: RTX 3090, usd_per_hour: 0.25, date: *read, source: *vast}
  - {device: RTX 4090, usd_per_hour: 0.40, date: *read, source: *vast}
  - {device: RTX 5090, usd_per_hour: 0.52, date: *read, source: *vast}
  - {device: MI300X, usd_per_hour: 1.85, date: 2026-05-18, source: Vultr via cliffcenter.com/research/amd-inference-economics}
  - {hw: tpu_v3, usd_per_hour: 2.20, date: 2024-12-23, source: Google Cloud europe-west4 via dstackai/gpuhunt b707e74}
  - {hw: tpu_v4, usd_per_hour: 3.22, date: 2024-12-23, source: Google Cloud us-central2 via dstackai/gpuhunt b707e74}
  - {hw: tpu_v5e, usd_per_hour: 1.20, date: 2024-12-23, source: Google Cloud us-central1 via dstackai/gpuhunt b707e74}
  - {hw: tpu_v6e, usd_per_hour: 2.70, date: 2024-12-23, source: Google Cloud us-east1 via dstackai/gpuhunt b707e74}
  - {hw: gaudi, usd_per_hour: 13.11, devices: 8, date: 2022-04-26, source: AWS dl1.24xlarge via huggingface/blog 2f3b74e}

  - {device: T4, card_usd: 2000, date: *read, source: &street approximate street price (undated there) in huggingface/huggingface.js fe42e68}
  - {device: L4, card_usd: 2500, date: *read, source: *street}
  - {device: L40S, card_usd: 8500, date: *read, source: *street}
  - {device: V100 SXM2 32 GB, card_usd: 10000, date: *read, source: *street}
  - {device: V100 PCIe 32 GB, card_usd: 10000, date: *read, source: *street}
  - {device: H200, card_usd: 32000, date: *read, source: *street}
  - {device: B200, card_usd: 40000, date: *read, source: *street}
  - {device: MI300X, card_usd: 15000, date: *read, source: *street}
  - {device: A100 PCIe 80 GB, card_usd: 15000, date: *read, source: *street}
  - {device: A100 SXM 80 GB, card_usd: 15000, date: *read, source: *street}
  - {device: H100 PCIe 80 GB, card_usd: 30000, date: *read, source: *street}
  - {device: H100 SXM 80 GB, card_usd: 30000, date: *read, source: *street}
  - {device: RTX 3090, card_usd: 1499, date: *read, source: &launch launch price in Wikipedia's GPU lists via voidful/gpu-info-api}
  - {device: RTX 3070 Ti, card_usd: 599, date: *read, source: *launch}
  - {device: RTX 3090 Ti, card_usd: 1999, date: *read, source: *launch}
  - {device: RTX A5500, card_usd: 3600, date: *read, source: *launch}
  - {device: RTX 4090, card_usd: 1599, date: *read, source: *launch}
  - {device: RTX 5090, card_usd: 1999, date: *read, source: *launch}
  - {device: Gaudi3, card_usd: 15625, date: *read, source: 'an eighth of the launch price of a kit of 8, in a y-ic.de news item quoting Intel'}
  - {device: Apple M1 8-core GPU, machine_usd: 699, date: *read, source: launch price of the smallest Mac mini at lowendmac.com/2024/mac-mini-2020}
  - {device: Apple M4, machine_usd: 599, date: 2024-10-29, source: launch price of the smallest Mac mini at macrumors.com}
