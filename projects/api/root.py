from pathlib import Path

from django.conf import settings

from projects.config import resolve_root


def current_root() -> Path:
    """Without --root it follows the config, which the dashboard can change."""
    return resolve_root(settings.RAUF_ROOT)
