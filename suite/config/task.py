"""What a model's task is made of, from its file in a folder task/."""

from functools import cache
from pathlib import Path

from suite.config import files
from suite.config.entries import ModelEntry, TaskEntry
from suite.config.schema import Config
from suite.config.values import import_path
from suite.core.errors import Refusal
from suite.core.imports import is_ours
from suite.core.quality import Metric
from suite.core.spec import TaskCode

_USER_PREPARE = "suite.data.own_source:prepare_for_own_task"


@cache
def task_entry(name: str, config_dir: Path | None = None) -> TaskEntry:
    """A built-in task, or the user's, with what a loss and a score imply filled in."""
    if not is_user_task(name):
        return TaskEntry.of(files.built_in_entry("task", name), "task")
    path = files.file_of("task", name, config_dir)
    entry = files.read_user_file(path)[1]
    with files.naming_the_file(path):
        task = TaskEntry.of(entry, "task")
        if "loss" not in entry:
            if missing := sorted({"data", "prepare", "batches", "objectives"} - entry.keys()):
                raise Refusal(f"It needs the key 'loss', or else {', '.join(missing)}.")
            return task
        if not task.metric.score:
            raise Refusal("It lacks metric.score, such as sklearn.metrics:mean_absolute_error.")
    objectives = {f: f"suite.trainers.{f}.objectives.supervised:Objective" for f in task.loss}
    metric = {"is_share": False, **entry["metric"]}
    return TaskEntry.of({"objectives": objectives, **entry, "metric": metric}, "task")


def is_user_task(name: str) -> bool:
    """Whether the task's file must come from a `--config-dir`."""
    return name not in files.options("task")


def task_of(model: ModelEntry) -> TaskEntry:
    """The task that a model names."""
    return task_entry(model.task, model.config_dir)


def metric_of(task: TaskEntry) -> Metric:
    """The quality that a task reports."""
    return Metric(**task.metric.model_dump(exclude={"score"}, exclude_unset=True))


def task_code(config: Config) -> TaskCode:
    """The import paths of the cell's task, for its framework."""
    model, framework, task = config.model, config.framework.id, task_of(config.model)
    objective = (task.objectives | model.objectives).get(framework)
    if is_user_task(model.task) and not objective:
        raise Refusal(f"The task {model.task} names no loss or objective for {framework}. Add it.")
    for key, meaning in task.architecture.items():
        if key not in model.architecture:
            raise Refusal(
                f"The task {model.task} needs architecture.{key}: {meaning}. Add it to the "
                "model's file."
            )
    return TaskCode(
        prepare=task.prepare if is_ours(task.prepare) else _USER_PREPARE,
        batches=import_path(task.batches),
        objective=objective and import_path(objective),
        metric=metric_of(task),
        extra=model.extra if "extra" in model.model_fields_set else task.extra,
    )
