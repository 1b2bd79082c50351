"""A Sphinx extension that drops scripts which the theme adds twice, or for features left off."""

from typing import Any


def _prune_scripts(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    scripts = context.get("script_files", [])
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename}{s.attributes}".lower()]


def setup(app: Any) -> dict[str, bool]:
    app.connect("html-page-context", _prune_scripts, priority=900)
    return {"parallel_read_safe": True}
