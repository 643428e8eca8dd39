"""The dashboards as code. `python -m deploy.grafana.generate` writes them to ../dashboards."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.generate.fraud import fraud
from deploy.grafana.generate.health import health
from deploy.grafana.generate.series import series

FOLDER = Path(__file__).parent.parent / "dashboards"


def files() -> dict[str, str]:
    """Each file's text by its name."""
    texts = {}
    for make in (fraud, series, health):
        board = make().build()
        for number, panel in enumerate(board.panels or (), start=1):
            panel.id_val = number
        for control in (*(board.links or ()), *(board.annotations.list_val or ())):
            control.placement = None  # in sight; the SDK would put it away in a menu
        texts[f"{make.__name__}.json"] = json.dumps(board, cls=JSONEncoder, indent=1, sort_keys=True) + "\n"
    return texts
