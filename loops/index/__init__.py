"""A disposable copy of what the projects' files say, for search and views across projects.

This is an app that only the server installs, so no other command loads the ORM.
"""
