#!/usr/bin/env python
"""Django's command line. `python manage.py rauf_X` is the same as `rauf X`."""

from rauf_site.cli import manage

if __name__ == "__main__":
    manage()
