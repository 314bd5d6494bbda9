"""The hook by which a notebook shows the library's objects."""

from importlib import import_module


class Displayed:
    """A notebook asks the object itself for HTML, so this is the one call up into `views`."""

    def _repr_html_(self) -> str:
        html: str = import_module("transcal_core.views.notebook").html_of(self)
        return html
