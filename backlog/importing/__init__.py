"""Brings other tools' task lists into a backlog."""

from backlog.importing.github import read_issues
from backlog.importing.importer import Imported, import_items
from backlog.importing.reading import read_source
from backlog.importing.source import Entry, Source

__all__ = ["Entry", "Imported", "Source", "import_items", "read_issues", "read_source"]
