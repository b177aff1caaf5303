# @package _global_
description: Steady-state throughput of two small networks on both frameworks; no download
defaults:
  - override /protocol: throughput
grid:
  model: resnet18,mobilenet_v2
  dataset: digits
  framework: lightning,keras
