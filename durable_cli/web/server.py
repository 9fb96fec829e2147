"""The process of `durable web`: it listens, says where, and serves until it is told to stop."""

from __future__ import annotations

import contextlib
import errno
import gc
import ipaddress
import signal
import socket
import sys

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from durable_cli.client.client import Client
from durable_cli.client.session import Session
from durable_cli.daemon import logs
from durable_cli.model.problems import DurableError
from durable_cli.model.times import describe
from durable_cli.settings import Settings
from durable_cli.store.errors import NoDatabase
from durable_cli.web.app import build_app
from durable_cli.web.credentials import LINK_LIFETIME, Credentials
from durable_cli.web.paths import url
from durable_cli.web.site import Site
from durable_cli.web.token import find_token
from durable_cli.web.whereabouts import origin_of

_GRACE_SECONDS = 3
_BACKLOG = 2048
_YOUNG_OBJECTS = 50_000


def serve(settings: Settings, *, webhooks_only: bool = False) -> None:
    logs.configure(settings.log_level, settings.log_format, quiet=["uvicorn", "python_multipart"])
    with (
        Client(Session(settings)) as client,
        contextlib.closing(Site(client, has_own_loop=True)) as site,
        _listen(settings.web_host, settings.web_port) as listener,
    ):
        _check_database(site)
        token = None if webhooks_only else find_token(settings)
        credentials = Credentials(token.value, site.session.clock) if token else None
        # No access log: a webhook's path is its secret.
        config = uvicorn.Config(
            _under(settings.web_path, build_app(site, credentials)),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            backlog=_BACKLOG,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(config)
        site.is_stopping = lambda: server.should_exit
        # uvicorn raises the signal again once it has stopped, which by default would be a death by it.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, server.handle_exit)
        address = origin_of(*listener.getsockname()[:2]) + settings.web_path
        if token and credentials:
            print(address + url("sign-in", code=credentials.new_link_code()), flush=True)
            _remark(
                f"that link signs a browser in for the next {describe(LINK_LIFETIME)}; the token is in {token.source}"
            )
            if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
                _remark("other machines can reach this over plain HTTP; put a proxy with TLS in front")
        _remark(f"{'webhooks are' if webhooks_only else 'the dashboard is'} ready on {address}")
        # What is loaded stays for good, and a request's objects mostly go by themselves once it is answered.
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        # The thread that stores starts holds the write lock while it waits for the interpreter, after every statement.
        sys.setswitchinterval(0.0002)
        server.run([listener])


def _under(path: str, app: ASGIApp) -> ASGIApp:
    """For a proxy that passes the path on or one that takes it off. uvicorn's `root_path` suits only the second."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, "root_path": path}, receive, send)

    return serve


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        reason, hint = {
            errno.EADDRINUSE: ("it is in use", "stop what listens there, or choose another with --port"),
            errno.EACCES: ("this user may not", "choose a port above 1023 with --port"),
        }.get(
            getattr(error, "errno", 0),
            ("it is not an address of this machine", "give one with --host, such as 127.0.0.1"),
        )
        raise DurableError(f"cannot listen on {host} port {port}: {reason}", hint) from None
    # Connections inherit this. Without it, a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_database(site: Site) -> None:
    """One that cannot be used is an error now. One that is missing may be made by a daemon a moment later."""
    try:
        site.session.read(lambda tx: None)
    except NoDatabase:
        _remark(f"there is no database at {site.settings.db} yet; the daemon or the first run will make it")


def _remark(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
