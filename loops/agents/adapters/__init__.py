"""One file for each agent, named after its id. Each sets `AGENT` to its class."""
