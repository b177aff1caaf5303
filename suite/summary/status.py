"""How a trial ended, and why."""

import signal

from suite.core.events import Event, of_kind
from suite.summary.timeline import Timeline


def status_and_reason(timeline: Timeline) -> tuple[str, str | None]:
    """The trial's status, and a sentence that says why unless it is `ok`."""
    # The first error is the cause; the supervisor's own come from ending the worker.
    if errors := of_kind(timeline.events, "error"):
        # Unless a rank failed, and rank 0 only noticed the broken connection.
        cause = next((error for error in errors if "rank" in error), errors[0])
        return cause["status"], cause["reason"]
    stop, target = timeline.event("finished").get("stop"), timeline.spec.target
    if stop is None:
        return status_of_unfinished(timeline.event("exited"))
    if stop == "diverged":
        window = timeline.windows[-1]
        loss = "was not a number" if window["loss"] is None else f"exploded to {window['loss']:.3g}"
        return (
            "diverged",
            f"The loss {loss} by step {window['step']:,}. Lower recipe.lr, or raise the precision.",
        )
    if target and not timeline.target_reached:
        metric = timeline.spec.task.metric
        best, goal = metric.value_text(timeline.best_quality), metric.text(target.value)
        end = {"max_time": "max_time", "command_end": "the command's end"}.get(
            stop, "the recipe's end"
        )
        return (
            "target_missed",
            f"Reached {best} of a target of {goal} by {end}.",
        )
    return "ok", None


def status_of_unfinished(exited: Event) -> tuple[str, str | None]:
    """The status and reason of a worker that logged neither an end nor an error."""
    if not exited:
        return "running", None
    if (code := exited["returncode"]) >= 0:
        return "failed", f"The worker ended with status {code} before finishing. See worker.log."
    name = signal.strsignal(-code) or f"signal {-code}"
    was_stopped = -code in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    return "killed" if was_stopped else "failed", f"The worker died: {name}. See worker.log."
