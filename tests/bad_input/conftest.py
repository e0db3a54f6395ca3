from tests.support.server import shared_server  # noqa: F401
