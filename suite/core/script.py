"""The user's own command, which `suite measure` runs in place of one of our trainers."""

from dataclasses import InitVar, dataclass, field

MASK = "***"


@dataclass(frozen=True)
class Invocation:
    """What the command really gets. It may hold secrets."""

    arguments: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)  # those among the arguments
    environment: dict[str, str] = field(default_factory=dict)
    is_remote: bool = False  # then `environment` only adds to that of the cluster's machine

    def masked(self, text: str) -> str:
        """Text that the command has printed, made fit for a store."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, MASK)
        return text


@dataclass
class Script:
    """`invocation` is no field, so it goes to other machines with a trial but never into a store."""

    command: list[str]  # with its secrets masked
    folder: str  # in which it runs
    digest: str  # of the command and its source files
    # What the user has stated, for a script in which it cannot be seen. Counts are over all ranks.
    samples_per_step: int | None = None
    tokens_per_step: int | None = None
    precision: str | None = None
    knows_devices: bool = False  # the user or the command has said how many it uses
    max_time_s: float | None = None  # as typed; it also limits a command that shows no steps
    unstored: InitVar[Invocation | None] = None

    def __post_init__(self, unstored: Invocation | None) -> None:
        self.invocation = unstored or Invocation(self.command)
