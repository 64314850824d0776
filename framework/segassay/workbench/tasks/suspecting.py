"""Looking for suspect truths on a worker, since that reads many masks."""

from pathlib import Path
from typing import Any

from segassay.report.inputs import RunInputs
from segassay.report.suspects import find_suspects
from segassay.results.findings.losses import losses_of
from segassay.workbench.campaigns import open_dataset
from segassay.workers.workspace import Workspace


def suspects(workspace: Workspace, folder: Path, name: str) -> dict[str, Any]:
    """A data set's suspect truths. The list stays as it is while the user corrects them, until the run is repeated."""
    dataset = open_dataset(folder, name)

    def search() -> dict[str, Any]:
        ranked = [losses for method in dataset.in_order() if (losses := losses_of(method))]
        found = find_suspects(workspace.registry, RunInputs(workspace.registry, dataset), ranked)
        return {"caption": found.caption, "items": list(map(vars, found.items))} if found else {"items": []}

    return workspace.recall(f"suspects of {name}", dataset, search)
