"""An extension of Jupyter's server, which saves each of our widgets as its still picture.

JupyterLab prefers a widget's view to its picture even when the kernel is gone, and then shows
"Error displaying widget". So the view is left out of the file. Nobody else's output is touched.
"""

from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def drop_views(model: dict[str, Any], **_: object) -> None:
    if model.get("type") != "notebook":
        return
    for cell in (model.get("content") or {}).get("cells", []):
        for output in cell.get("outputs", []):
            if "gtutor" in output.get("metadata", {}):
                output["data"].pop(WIDGET_VIEW, None)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    # Once every extension is loaded, since jupytext's replaces the contents manager.
    server.io_loop.add_callback(lambda: server.contents_manager.register_pre_save_hook(drop_views))
