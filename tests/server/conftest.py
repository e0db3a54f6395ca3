from tests.support.server import server, shared_server  # noqa: F401
