"""The table of warnings: what each means, what to do about it, and what it does to a ranking.

A trial's own `Caveat` carries one of these codes, and a message with that trial's figures.
"""

from dataclasses import dataclass
from enum import Enum


class Effect(Enum):
    """What a warning does to its trial's place in a verdict."""

    NOTED = "It counts, and the warning stands beside its figures."
    NAMED = "It counts, and a verdict that rests on it names the warning."
    MISSED = "It is not ranked, and counts as a miss of its target."
    VOID = "It measured something other than the machine, and does not count."
    DISTURBED = "Other work disturbed it. It does not count, and running it again may help."


@dataclass(frozen=True)
class WarningKind:
    """One row of the table. Both texts are whole sentences."""

    sentence: str
    remedy: str = ""
    effect: Effect = Effect.NOTED


_WALL_LOG = "Give a wall meter's log as energy.wall_log."
_WHOLE_SET = "Point dataset.path at the whole published set."

WARNINGS = {
    "contended": WarningKind(
        "Other work used the machine during the run.",
        "Stop the other work and run it again.",
        Effect.DISTURBED,
    ),
    "profiled": WarningKind(
        "The profiler slowed the run.", "Run it again without profile=true.", Effect.VOID
    ),
    "at_chance": WarningKind(
        "The model did no better than guessing.",
        "Check the labels, the learning rate and the precision.",
        Effect.MISSED,
    ),
    "throttled": WarningKind(
        "Heat or the power supply slowed the device.", "Check its cooling.", Effect.NAMED
    ),
    "drift": WarningKind(
        "The speed changed during the run.",
        "Look for heat, a power cap or a cold disk, and run it again.",
        Effect.NAMED,
    ),
    "input_bound": WarningKind(
        "The device waited for data.", "Give the loader more cores or a faster disk.", Effect.NAMED
    ),
    "compile_fallback": WarningKind(
        "Compiling failed, so the model ran uncompiled.",
        "Run suite doctor, mend the compiler, and run it again.",
        Effect.NAMED,
    ),
    "jpeg_fallback": WarningKind(
        "The device could not decode JPEG files, so the host did.",
        "Install a torchvision with nvJPEG, or leave tuning.jpeg_route out.",
        Effect.NAMED,
    ),
    "unsettled": WarningKind(
        "The run ended before its speed settled.",
        "Run protocol=throughput with a longer max_time.",
        Effect.NAMED,
    ),
    "emulated_precision": WarningKind(
        "The precision was emulated.", "Choose a precision that the device has.", Effect.NAMED
    ),
    "toy_workload": WarningKind(
        "The workload is too small to say anything about hardware.",
        "Use a larger model or batch, on a whole data set.",
        Effect.NAMED,
    ),
    "generated_data": WarningKind(
        "The model trained on generated data, so its quality may not hold on real data.",
        "Confirm the result on a real data set.",
        Effect.NAMED,
    ),
    "not_held_out": WarningKind(
        "The model was scored on its own training data.",
        "Use a data set with an evaluation split.",
        Effect.NAMED,
    ),
    "own_model_departs": WarningKind(
        "Your model was not trained quite as its own code would train it.",
        "The run's message says which part was not used.",
        Effect.NAMED,
    ),
    "shared_machine": WarningKind(
        "The nodes were parts of one machine.",
        "Use separate machines to measure a network.",
        Effect.NAMED,
    ),
    "target_already_met": WarningKind(
        "The model met its target before any training.", "Set a harder target.", Effect.NAMED
    ),
    "no_rate": WarningKind(
        "The command's training steps could not be counted, so it has no rate.",
        "Add samples_per_step=, or call suite.api.report_step.",
    ),
    "time_capped": WarningKind(
        "The run was stopped by max_time before its recipe ended.", "Raise or drop max_time."
    ),
    "accumulated": WarningKind(
        "The batch did not fit, and was split into parts.", "Lower batch_size to avoid that."
    ),
    "resumed": WarningKind("The run was interrupted, and continued from a checkpoint."),
    "checkpoint_unused": WarningKind("A checkpoint could not be used, so the run started over."),
    "checkpoint_failed": WarningKind(
        "A checkpoint could not be written.", "Point SUITE_CHECKPOINTS at a folder with room."
    ),
    "subset": WarningKind("The data is only a part of the published set.", _WHOLE_SET),
    "unofficial_data": WarningKind("The data differs from the published set.", _WHOLE_SET),
    "unknown_tokens": WarningKind(
        "The tokenizer does not know much of the text.", "Use a tokenizer for its language."
    ),
    "long_examples": WarningKind(
        "Some examples were too long, and were cut or left out.", "Raise recipe.sequence_length."
    ),
    "pairs_left_out": WarningKind("Some sentence pairs were left out.", "Check the corpus."),
    "empty_sentences": WarningKind("Some sentences are empty.", "Check the corpus."),
    "energy_estimated": WarningKind("Much of the energy is a model's estimate.", _WALL_LOG),
    "energy_unknown": WarningKind("The energy is unknown.", _WALL_LOG),
    "energy_implausible": WarningKind("An energy counter's readings were rejected.", _WALL_LOG),
    "energy_short_window": WarningKind(
        "The energy was taken over less than a minute.",
        "Add protocol=throughput protocol.min_time_s=60.",
    ),
    "wall_log_unused": WarningKind(
        "The wall meter's log was not used.", "Keep the logger running throughout the run."
    ),
    "incomplete_set": WarningKind(
        "Some of the submission's runs are missing.", "Import the whole folder."
    ),
    "throughput_per_device": WarningKind("The publisher's rate was for one device."),
    "throughput_scope_unknown": WarningKind(
        "The publisher does not say whether the rate is for one device or for all."
    ),
}


def warning_kind(code: str) -> WarningKind:
    """A code from a newer release, or from a user's own data source, is only noted."""
    return WARNINGS.get(code) or WarningKind(f"The run was flagged {code}.")
