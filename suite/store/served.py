"""MLflow's own server, as `suite ui` starts it: uvicorn calls `application`.

It adds two things, and writes neither to the store. The page gives the browser our columns to
remember, and runs of an earlier release or of a moved store are shown as if they were up to date.
"""

import json
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

from suite.store import display, relocation, ui
from suite.store.location import Location
from suite.store.reader import Reader

# MLflow forgets a view from a link on Back or reload, but not one in the browser's own storage.
# Each view is put there once, so that the user's later changes to it last.
_REMEMBER = """<script>
try {
  localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
  const view = %s, text = JSON.stringify(view);
  for (const id of %s) {
    if (localStorage[`suite-view-${id}`] === text) continue;
    const key = `MLflowLocalStorage-1.1-ExperimentPage-["${id}"]-ReactComponentState`;
    localStorage[key] = JSON.stringify({...JSON.parse(localStorage[key] ?? "{}"), ...view});
    localStorage[`suite-view-${id}`] = text;
  }
} catch {}
</script>"""


def application() -> Any:
    """The web application for the store that `ui.server_environment` names."""
    from mlflow.server import app
    from mlflow.server.fastapi_app import create_fastapi_app
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    served = Location(os.environ[ui.STORE_VARIABLE])
    page = Path(app.static_folder, "index.html")

    def first_page() -> tuple[str, dict[str, str]]:
        ids = [each.id for each in ui.experiments_in(Reader(served)) if each.example]
        script = _REMEMBER % (ui.VIEW_STATE, json.dumps(ids))
        html = page.read_text("utf-8").replace("</head>", f"{script}</head>", 1)
        return html, {"Cache-Control": "no-store"}

    if page.exists():
        app.view_functions["serve"] = first_page
    # A passing copy has the right paths already, and is not where the artifacts are.
    database = None if os.environ.get(ui.COPY_VARIABLE) else served.database_file
    for name in ("get_run", "search_runs"):
        setattr(SqlAlchemyStore, name, _up_to_date(getattr(SqlAlchemyStore, name), database))
    return create_fastapi_app(app)


def _up_to_date(read: Callable[..., Any], database: Path | None) -> Callable[..., Any]:
    @wraps(read)
    def reading(*arguments: Any, **keywords: Any) -> Any:
        found = read(*arguments, **keywords)
        folders = relocation.experiment_folders(database) if database else {}
        for run in found if isinstance(found, list) else [found]:
            tags, parameters = display.missing_from(run)
            run.data.tags.update(tags)
            run.data.params.update(parameters)
            run.info._run_name = tags.get("mlflow.runName", run.info.run_name)
            if folder := folders.get(run.info.experiment_id):
                run.info._artifact_uri = (folder / run.info.run_id / relocation.ARTIFACTS).as_uri()
        return found

    return reading
