"""An install that also looks at the backlog it finds, which the installer cannot read."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from backlog.validation import validate
from projects.errors import RaufError
from projects.install.installer import Report, install
from projects.layout import Layout


def install_project(project: Path, **choices: Any) -> Report:
    """`choices` are those of `install`."""
    report = install(project, **choices)
    # A dry run may have no backlog yet, and the installer has named one that is not JSON.
    with suppress(RaufError):
        if not (validation := validate(Layout.of(project))).valid:
            report.warnings.append(
                f"The backlog cannot be worked as it is: {validation.findings[0].message} "
                "`rauf backlog validate` lists every problem."
            )
    return report
