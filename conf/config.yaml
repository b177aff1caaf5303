# docs/configuration.md describes every key.
defaults:
  - _self_
  - dataset: digits  # each model names its own default
  - framework: lightning  # and its own, if it has no network for this one
  - model: resnet18
  - hw: auto
  - precision: fp32
  - protocol: full
  - optional launcher: local
  - sweep: null

system: null
device_ids: null
devices: 1
nodes: 1
scaling: strong
strategy: ddp
threads: null
isa: null

size: full
method: null  # of a language model: lora (its default), qlora, full or pretrain
optimizer: null
batch_size: null
batch_tokens: null
batch_search: {smallest: 8, largest: 4096, probe_s: 4, max_step_s: 20}
accumulate: auto
memory_limit_gb: null
compile: auto
layout: auto
kernels: tuned
tuning:
  {copy_stream: false, compiled_optimizer: false, cuda_graphs: false, numa: false, jpeg_route: host}

seed: 0
repeats: 1
reruns: null
target: null
max_time: null
profile: false
save: false
experiment: null  # in MLflow: MLFLOW_EXPERIMENT_NAME, or else suite
run_name: null
tags: {}
optimized_metric: null  # what hydra/sweeper=optuna searches for; by default, throughput

resume: false
checkpoint_every: 10m
watchdog: 30m

# Any field of the recipe, as in recipe.epochs=5, replaces the model's own.
recipe: {}

# For a very wide output layer. A null takes the model's own value.
softmax: auto
sampling:
  {active: null, hash: null, hashes: null, tables: null, bucket_size: null, retrieved_share: null,
   rebuild_steps: null, rebuild_growth: null}

energy:
  sample_s: 0.5
  idle_s: 1.0
  country: null
  grid_g_per_kwh: null
  wall_log: null
  pue: null
  codecarbon: true  # whether .codecarbon.config and CODECARBON_* apply
