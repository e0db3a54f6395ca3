"""Tells the user of a run's troubles and its end, through a command and through apprise URLs."""

from loops.notifications.channels import Delivery, Notice, run_hook, send_test
from loops.notifications.notifier import Notifier

__all__ = ["Delivery", "Notice", "Notifier", "run_hook", "send_test"]
