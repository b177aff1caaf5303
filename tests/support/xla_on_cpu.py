"""The worker on the real PyTorch/XLA, whose CPU runtime passes for a TPU. Prints the compilations by event."""

import json
import sys

import torch_xla.core.xla_model as xm
from torch_xla._internal import tpu
from torch_xla.debug import metrics

from suite import worker
from suite.core.events import EventWriter

tpu.num_available_devices = lambda: 1
xm.xla_device_hw = lambda _: "TPU"
xm.get_memory_info = lambda _: {"peak_bytes_used": 1}
compilations, append = {}, EventWriter.append


def counting(self, event):
    kind = event["event"]
    compilations[kind] = (metrics.metric_data("CompileTime") or [0])[0]
    print(kind, compilations[kind], file=sys.stderr)
    return append(self, event)


EventWriter.append = counting
status = worker.main(sys.argv[1:])
print(json.dumps(compilations))
sys.exit(status)
