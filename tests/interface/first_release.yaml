# Read from commit 72488be. Add to it for a later release, and never take from it.
api:
  break_even: [by, baseline, prices, spot, store, filters]
  check: [against, tolerance, store, filters]
  compare: [by, baseline, view, prices, spot, store, filters]
  cost: [assumptions, samples, tokens, rent_instead, prices, spot, store, filters]
  runs: [store, filters]
  scaling: [store, filters]
  scores: [by, baseline, mix, view, store, filters]
metrics: [throughput, time_to_accuracy_s, train_time_to_accuracy_s, quality, eval_samples, energy_kwh,
  accelerator_energy_kwh, energy_to_accuracy_kwh, samples_per_joule, avg_power_w, idle_power_w, co2_kg,
  peak_memory_gb, data_wait_share, device_utilisation, mfu, flops_per_sample, trainable_params, compile_s]
result_fields: [model, status, run_id, name, experiment, sweep_id, started_at, source, origin, reason,
  command, workload_version, dataset, data_fingerprint, feed, recipe, batch_size, accumulate, precision,
  protocol, target, target_kind, framework, compile, layout, threads, devices, nodes, hw, system, seed,
  observed, warnings, metrics]
keys: [accumulate, batch_search.largest, batch_search.max_step_s, batch_search.probe_s, batch_search.smallest,
  batch_size, compile, dataset.classes, dataset.description, dataset.eval_samples, dataset.feed, dataset.id,
  dataset.path, dataset.reader, dataset.train_samples, device_ids, devices, energy.country, energy.grid_g_per_kwh,
  energy.idle_s, energy.sample_s, energy.wall_log, experiment, framework.description, framework.id, framework.python,
  framework.trainer, hw.description, hw.id, layout, max_time, memory_limit_gb, nodes, precision.allow_emulated,
  precision.description, precision.id, profile, protocol.description, protocol.id, protocol.window_s,
  recipe, repeats, seed, system, target, threads]
files:
  dataset: [cifar10, cifar100, digits, fashion_mnist, imagenet, imagenette, mnist, synthetic, tfds]
  framework: [keras, lightning]
  hw: [a100, auto, cpu, h100, v100]
  model: [mobilenet_v2, mobilenet_v2_head, resnet18, resnet50, toy_mlp]
  precision: [bf16, fp16, fp32, tf32]
  protocol: [full, smoke, throughput]
  sweep: [frameworks]
import_paths: ['suite.data.readers.cifar:read', 'suite.data.readers.digits:read', 'suite.data.readers.folders:read',
  'suite.data.readers.idx:read', 'suite.data.readers.tfds:read', 'suite.data.timm_names:mobilenet_v2_backbone',
  'suite.trainers.keras.nets.mlp:toy_mlp', 'suite.trainers.keras.nets.mobilenet:mobilenet_v2', 'suite.trainers.keras.nets.mobilenet:mobilenet_v2_head',
  'suite.trainers.keras.nets.resnet:resnet18', 'suite.trainers.keras.nets.resnet:resnet50', 'suite.trainers.keras.trainer:KerasTrainer',
  'suite.trainers.lightning.nets.mlp:toy_mlp', 'suite.trainers.lightning.nets.mobilenet:mobilenet_v2',
  'suite.trainers.lightning.nets.mobilenet:mobilenet_v2_head', 'suite.trainers.lightning.nets.resnet:resnet18',
  'suite.trainers.lightning.nets.resnet:resnet50', 'suite.trainers.lightning.trainer:LightningTrainer']
flags:
  list: [--json, -cd]
  doctor: [--json, -cd, -m]
  prepare: [--json, -cd, -m]
  plan: [--json, --prices, --spot, -cd, -m]
  runs: [--json, --store]
  explain: [--json, --store]
  ui: [--port, --store]
  compare: [--baseline, --break-even, --by, --json, --mix, --prices, --spot, --store, --view]
  scaling: [--json, --store]
  cost: [--billing-minimum, --busy-kw, --buy, --card-price, --electricity, --host-kw, --host-price, --idle-kw,
    --job-time, --json, --prices, --pue, --rent, --rent-instead, --rented-speed, --resale, --samples,
    --spot, --store, --tokens, --upkeep, --utilisation, --years]
  report: [--baseline, --billing-minimum, --busy-kw, --buy, --by, --card-price, --electricity, --format,
    --host-kw, --host-price, --idle-kw, --job-time, --json, --mix, --prices, --pue, --rent, --rented-speed,
    --resale, --spot, --store, --upkeep, --utilisation, --years, -o]
  check: [--against, --json, --store, --tolerance]
  export: [--force, --json, --store]
  import: [--json, --store]
# Those that users run or import. The manual names no others, so they are free to move.
modules: [suite.api, suite.cli, suite.worker]
