"""Start Streamlit on the dashboard, from a checkout or from an installed wheel."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from transcal_core.data import ShiftData

if TYPE_CHECKING:
    from transcal_core.projects.project import Project

STARTING_PROJECTS: "list[Project]" = []
STARTING_DATA: list[ShiftData] = []
"""What `transcal app DATA` was given. Every visitor of that server starts with it."""

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_WARM = ("transcal_ui.frame", "scipy.optimize", "scipy.interpolate")


def app_script() -> Path:
    package = Path(__file__).parent
    installed = package / "site" / "app.py"
    return installed if installed.exists() else package.parent / "app.py"


def stay_offline() -> None:
    """Streamlit asks an outside service for this machine's address when another origin connects."""
    from streamlit import net_util

    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)


def beyond_loopback(host: str | None, names: Sequence[str]) -> bool:
    """Say whether other machines may reach the dashboard, directly or through a proxy."""
    return not {host or _LOOPBACK[0], *names} <= set(_LOOPBACK)


def flags_for(host: str | None, names: Sequence[str], port: int | None) -> list[str]:
    """Return where to listen, and for which Host headers."""
    flags = ["--server.address", host or "127.0.0.1"]
    if port is not None:
        flags += ["--server.port", str(port)]
    # Without a list, a web page could point a name of its own at this machine and read the data.
    allowed = [*names, *_LOOPBACK, host or "127.0.0.1"]
    for name in dict.fromkeys(allowed):
        flags += ["--server.allowedHosts", name]
    return flags


def serve(data: Sequence[ShiftData], flags: list[str], no_browser: bool) -> None:
    from streamlit.web import cli

    stay_offline()
    STARTING_DATA[:] = data
    if no_browser:
        flags = [*flags, "--server.headless", "true"]
    # Importing while the browser loads the page shortens the wait for its first chart.
    Thread(target=lambda: [import_module(name) for name in _WARM], daemon=True).start()
    cli.main(["run", str(app_script()), *flags], prog_name="streamlit")
