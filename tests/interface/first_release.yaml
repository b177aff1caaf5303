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
modules: [suite.cost.assumptions, suite.analysis.axes, suite.analysis.cells, suite.analysis.compare,
  suite.analysis.contrast, suite.cost.costs, suite.analysis.crossing, suite.summary.energy, suite.preflight.estimate,
  suite.analysis.explain, suite.cost.frontiers, suite.cost.ownership, suite.cost.prices, suite.cost.recommendation,
  suite.analysis.regression, suite.analysis.scaling, suite.analysis.score, suite.summary.series, suite.analysis.statistics,
  suite.cost.study, suite.summary.summarize, suite.cost.terms, suite.summary.timeline, suite.summary.warnings,
  suite.api, suite.cli, suite.commands.arguments, suite.commands.check, suite.commands.compare, suite.commands.cost,
  suite.commands.doctor, suite.commands.explain, suite.commands.export, suite.commands.import_, suite.commands.list_,
  suite.commands.plan, suite.commands.prepare, suite.commands.report, suite.commands.runs, suite.commands.scaling,
  suite.commands.train, suite.commands.ui, suite.config.values, suite.config.compose, suite.config.inspect,
  suite.config.recipe, suite.config.request, suite.config.resolve, suite.core.child, suite.core.errors,
  suite.core.events, suite.core.imports, suite.core.paths, suite.core.privacy, suite.core.protocols, suite.core.result,
  suite.core.schedule, suite.core.spec, suite.core.steady, suite.core.units, suite.data.cache, suite.data.image.crops,
  suite.data.files.download, suite.data.image.opening, suite.data.image.jpeg, suite.data.order, suite.data.image.pack, suite.data.prefetch,
  suite.data.prepare, suite.data.readers.cifar, suite.data.readers.digits, suite.data.readers.folders,
  suite.data.readers.idx, suite.data.readers.tfds, suite.data.splits, suite.data.timm_names, suite.data.files.tree,
  suite.data.weights, suite.hardware.catalog, suite.hardware.cpu, suite.hardware.describe, suite.hardware.vendors.cuda,
  suite.hardware.select, suite.importers.dawnbench, suite.importers.published, suite.importers.lambda_,
  suite.importers.mlperf, suite.importers.mlperf_log, suite.importers.mlperf_power, suite.importers.mlperf_system,
  suite.importers.names, suite.importers.overrides, suite.importers.recognise, suite.importers.vendor_cells,
  suite.importers.vendor_row, suite.importers.vendor_table, suite.outbox.artifacts, suite.launch.batch_search,
  suite.preflight.doctor, suite.launch.environment, suite.launch.locks, suite.preflight.plan, suite.launch.process,
  suite.launch.sweep, suite.launch.trial, suite.measure.calibrate, suite.measure.memory, suite.measure.meter,
  suite.measure.probes.modelled, suite.measure.probes.rapl, suite.measure.recorder,
  suite.summary.wall, suite.measure.wall_log, suite.cost.price_files, suite.cost.values, suite.report.advice,
  suite.report.attach, suite.report.cell_text, suite.report.check_text, suite.report.comparison_text,
  suite.report.cost_output, suite.report.costs, suite.report.crossing_text, suite.report.document, suite.report.evidence,
  suite.report.figures, suite.report.formats, suite.report.markdown, suite.summary.mllog, suite.report.names,
  suite.report.plan_text, suite.report.plots, suite.launch.progress, suite.report.records, suite.report.reference,
  suite.report.repeats, suite.report.scaling_text, suite.report.sections, suite.report.table, suite.report.trials,
  suite.store.bundle, suite.store.exporting, suite.store.filters, suite.store.importing, suite.store.inventory,
  suite.store.location, suite.store.portable, suite.store.schema, suite.store.scrub, suite.store.tracking,
  suite.store.ui, suite.tables.durations, suite.tables.moments, suite.tables.numbers, suite.tables.read,
  suite.tables.table, suite.tables.text, suite.tables.write, suite.tasks.image_classification, suite.trainers.initial,
  suite.trainers.keras.augment, suite.trainers.keras.device, suite.trainers.keras.feed, suite.trainers.keras.flops,
  suite.trainers.keras.kernels, suite.trainers.keras.module, suite.trainers.keras.nets.layers, suite.trainers.keras.nets.mlp,
  suite.trainers.keras.nets.mobilenet, suite.trainers.keras.nets.resnet, suite.trainers.keras.objectives.image_classification,
  suite.trainers.keras.optim, suite.trainers.keras.trainer, suite.trainers.keras.weights, suite.trainers.lightning.augment,
  suite.trainers.lightning.device, suite.trainers.lightning.feed, suite.trainers.lightning.flops, suite.trainers.lightning.footprint,
  suite.trainers.lightning.kernels, suite.trainers.lightning.library, suite.trainers.lightning.module,
  suite.trainers.lightning.nets.mlp, suite.trainers.lightning.nets.mobilenet, suite.trainers.lightning.nets.resnet,
  suite.trainers.lightning.objectives.image_classification, suite.trainers.lightning.optim, suite.trainers.lightning.trainer,
  suite.trainers.lightning.weights, suite.trainers.small_maps, suite.worker]
