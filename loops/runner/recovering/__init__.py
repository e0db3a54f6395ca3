"""Keeping a run's files safe, and putting them right after it has died."""
