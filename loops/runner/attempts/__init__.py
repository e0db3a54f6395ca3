"""A worker's sessions with an agent, from the prompt to the item's new status."""
