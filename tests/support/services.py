"""The service on a free port of loopback, in this process, so that a scripted reader can stand behind it."""

import threading
from contextlib import contextmanager

import httpx2

import ocrcli
from ocrcli.service.server import listen, make_server
from ocrcli.service.settings import Settings

KEY = "a-key-of-sixteen-characters"


@contextmanager
def serving(**settings):
    """Yields a client for it."""
    settings = Settings(port=0, **settings)
    with listen(settings) as listener, ocrcli.Converter() as converter:
        server = make_server(converter, settings, print)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            with httpx2.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def hold(reader):
    """Keeps the reader from answering until the event that is returned is set."""
    released, step = threading.Event(), reader.step
    reader.step = lambda: released.wait(0.005) and step()
    return released
