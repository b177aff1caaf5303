# What each publisher ran. measurements.csv holds the figures; its `rate` is over all devices, in
# tokens/s where `tokens` is given here, and else in samples/s.
#
# source   where the figures are, and which of them were taken
# step     fields of suite.preflight.step.Step
# half     the weights are 16-bit too, where the precision is; otherwise it is autocast
# family   networks that are left out of the fit together
lambda:
  source: >-
    lambdal/deeplearning-benchmark aa5addb, pytorch/ and pytorch/csv_v1_v2/, pytorch-train-*.csv. One system for each
    GPU, and one group of 2 or 4. Its fp32 is TF32 from the A100 on. Its other networks have no library version to trace.
  workloads:
    resnet50: {family: resnet, network: {kind: images, library: torchvision, name: resnet50}, step: {optimizer_slots: 1}}
    bert_base_squad: {family: bert, half: true, network: {kind: bert, name: bert_base, length: 384, head: spans}}
    bert_large_squad: {family: bert, half: true, network: {kind: bert, name: bert_large, length: 384, head: spans}}

timm_nchw:
  source: huggingface/pytorch-image-models aa4b585, results/benchmark-train-amp-nchw-pt112-cu113-rtx3090.csv
  step: {optimizer_slots: 1}
  workloads: &timm
    resnet18: {family: resnet, network: {kind: images, library: timm, name: resnet18}}
    resnet50: {family: resnet, network: {kind: images, library: torchvision, name: resnet50}}
    densenet121: {family: densenet, network: {kind: images, library: timm, name: densenet121}}
    mobilenetv2_100: {family: mobilenet, network: {kind: images, library: timm, name: mobilenetv2_100}}
    efficientnet_b0: {family: mobilenet, network: {kind: images, library: timm, name: efficientnet_b0}}
    vgg16: {family: vgg, network: {kind: images, library: timm, name: vgg16}}

timm_nhwc:
  source: huggingface/pytorch-image-models aa4b585, results/benchmark-train-amp-nhwc-pt112-cu113-rtx3090.csv
  step: {optimizer_slots: 1, is_channels_last: true}
  workloads:
    <<: *timm
    resnet152: {family: resnet, network: {kind: images, library: timm, name: resnet152}}
    resnext101_32x8d: {family: resnet, network: {kind: images, library: timm, name: resnext101_32x8d}}
    convnext_tiny: {family: convnext, network: {kind: images, library: timm, name: convnext_tiny}}
    regnety_032: {family: regnet, network: {kind: images, library: timm, name: regnety_032}}
    vit_small_patch16_224: {family: vit, network: {kind: images, library: timm, name: vit_small_patch16_224}}
    vit_base_patch16_224: {family: vit, network: {kind: images, library: timm, name: vit_base_patch16_224}}
    vit_large_patch16_224: {family: vit, network: {kind: images, library: timm, name: vit_large_patch16_224}}
    mixer_b16_224: {family: vit, network: {kind: images, library: timm, name: mixer_b16_224}}

milabench:
  source: >-
    mila-iqia/milabench faf3923: README.md for the A100, and config/scaling/ for the others, at the batch nearest to
    the default, and in fp16 also at a batch of 1. Memory is what the driver reported. It is left out for ResNet-50, whose
    loader keeps its data on the device, for LoRA, whose lengths vary, and for an A100 figure of 1.7 GB that cannot be right.
  workloads:
    bert: {family: bert, network: {kind: bert, name: bert_base, length: 512, head: tokens}}
    t5: {family: t5, network: {kind: t5, name: t5_small, length: 1024}}
    convnext_large: {family: convnext, network: {kind: images, library: torchvision, name: convnext_large}, step: {optimizer_slots: 0}}
    regnet_y_128gf: {family: regnet, network: {kind: images, library: torchvision, name: regnet_y_128gf}, step: {optimizer_slots: 0}}
    resnet50: {family: resnet, network: {kind: images, library: torchvision, name: resnet50}, step: {optimizer_slots: 0, is_channels_last: true}}
    llama31_8b_lora:  # it counts padded tokens; the length of a padded batch of Alpaca is our assumption
      {family: llama, half: true, tokens: 400,
       network: {kind: decoder, name: llama31_8b, length: 400, lora: true, checkpointing: full, fp32_logits: true, chunked_loss: true}}

torchtune:
  source: >-
    pytorch/torchtune bd2a0fc, README.md. Rows with an 8-bit or offloaded optimizer are left out, and so is the memory of
    rows that offload activations. So is LoRA on an A6000, whose rate would need over 90% of that card's peak.
  half: true
  step: {is_compiled: true}
  workloads:
    llama31_8b_lora: &lora_8b
      {family: llama, tokens: 2048, network: {kind: decoder, name: llama31_8b, length: 2048, lora: true, checkpointing: full, chunked_loss: true}}
    llama31_8b_qlora: {<<: *lora_8b, step: {is_quantised: true}}
    llama32_3b:
      {family: llama, tokens: 4096, network: {kind: decoder, name: llama32_3b, length: 4096, fp32_logits: true}, step: {is_compiled: false}}
    llama32_3b_compiled: {family: llama, tokens: 4096, network: {kind: decoder, name: llama32_3b, length: 4096}}
    llama32_3b_chunked: {family: llama, tokens: 4096, network: {kind: decoder, name: llama32_3b, length: 4096, chunked_loss: true}}
    llama32_3b_checkpointed:
      {family: llama, tokens: 4096, network: {kind: decoder, name: llama32_3b, length: 4096, chunked_loss: true, checkpointing: full}}
    llama32_3b_lora: &lora_3b
      {family: llama, tokens: 4096, network: {kind: decoder, name: llama32_3b, length: 4096, lora: true, chunked_loss: true, checkpointing: full}}
    llama32_3b_qlora: {<<: *lora_3b, step: {is_quantised: true}}

torchtitan:
  source: pytorch/torchtitan b5bcd76, benchmarks/llama3_h100_202412_torchtitan.md, table 1, times its 8 GPUs
  half: true
  step: {is_sharded: true}
  workloads:
    llama31_8b: &titan
      {family: llama, tokens: 8192, network: {kind: decoder, name: llama31_8b, length: 8192, checkpointing: selective, fp32_logits: true}}
    llama31_8b_compiled: {<<: *titan, step: {is_compiled: true}}

llm_foundry:
  source: mosaicml/llm-foundry 8c8dd48, scripts/train/benchmarking/README.md, on 8 GPUs at 2,048 tokens without checkpointing
  half: true
  step: {is_sharded: true}
  workloads:
    mpt_125m: {family: mpt, tokens: 2048, network: {kind: decoder, name: mpt_125m, length: 2048}}
    mpt_350m: {family: mpt, tokens: 2048, network: {kind: decoder, name: mpt_350m, length: 2048}}
    mpt_1b: {family: mpt, tokens: 2048, network: {kind: decoder, name: mpt_1b, length: 2048}}
    mpt_7b: {family: mpt, tokens: 2048, network: {kind: decoder, name: mpt_7b, length: 2048}}

llmq:
  source: IST-DASLab/llmq b77d969, README.md, on one GPU, without the rows that recompute or offload
  half: true
  is_handwritten: true  # in CUDA, so the fit gives it a factor of its own, which PyTorch does not get
  step: {is_compiled: true}
  workloads:
    qwen25_0b5: {family: qwen, tokens: 1024, network: {kind: decoder, name: qwen25_0b5, length: 1024}}
    qwen25_1b5: {family: qwen, tokens: 1024, network: {kind: decoder, name: qwen25_1b5, length: 1024}}
    qwen25_3b: {family: qwen, tokens: 1024, network: {kind: decoder, name: qwen25_3b, length: 1024}}
    qwen25_7b: {family: qwen, tokens: 1024, network: {kind: decoder, name: qwen25_7b, length: 1024}}
