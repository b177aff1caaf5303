"""A whole trial in this process, on whichever framework its spec names."""

from unittest.mock import patch

from suite.core.events import EventReader, EventWriter
from suite.core.imports import load
from suite.data.prepare import stage
from suite.measure.recorder import Recorder
from suite.summary.summarize import summarize


def trained(spec, folder):
    """Gives the trainer, the result and its curves."""
    (path := folder / "events.jsonl").unlink(missing_ok=True)
    events, trainer_class = EventWriter(path), load(spec.trainer)
    events.emit("started")
    events.emit("ready", threads=1, **trainer_class.claim_device(spec, 1))
    events.emit("building")
    trainer = trainer_class(spec := stage(spec), 1)
    with patch("suite.measure.rehearsal.measure_matmul_tflops", return_value=1.0):
        Recorder(spec, trainer, events).run()
    return trainer, *summarize(spec, EventReader(path).read_new())


def departures(result):
    return "".join(w.message for w in result.warnings if w.code == "own_model_departs")
