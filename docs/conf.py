"""Sphinx's settings. `make docs` builds the site, which loads nothing from the network."""

from typing import Any

project = html_title = "checkers-env"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_show_copyright = "furo", False
myst_heading_anchors = 3
default_role = "literal"  # docstrings mark code as Markdown does

autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_inherit_docstrings = False  # Gymnasium's do not parse with these settings
autodoc_member_order = "bysource"
napoleon_use_ivar = True
add_module_names = False
python_use_unqualified_type_names = True
python_maximum_signature_line_length = 100

# These take or return the engine's records, or belong to pydantic.
_NOT_PUBLIC = {"record", "from_record", "from_history", "scene", "scenes", "replay", "model_config"}


def setup(app: Any) -> None:
    app.connect("autodoc-skip-member", lambda _app, _what, name, *_: name in _NOT_PUBLIC or None)
