"""How far a trial has come. With the trainer's state, it is all that a checkpoint needs."""

from dataclasses import dataclass


@dataclass
class Position:
    """A trial's place in its recipe, from which the learning rate and the next batch follow."""

    step: int = 0  # over all phases
    phase: int = 0
    phase_first_step: int = 0
    best_quality: float | None = None
    stalls: int = 0  # evaluations that were no better than an earlier one
    elapsed_s: float = 0.0  # on the trial's clock
    owes_evaluation: bool = False  # one is due at this step, and has not been completed

    @property
    def phase_step(self) -> int:
        """Steps taken in the current phase."""
        return self.step - self.phase_first_step
