"""`--pr`: push the run's branch, and open or update its pull request."""

from loops.pull_request.publishing import publish
from loops.pull_request.target import check_target, remember_base

__all__ = ["check_target", "publish", "remember_base"]
