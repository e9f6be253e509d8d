"""Runs the daemon in this process: the home's lock, the port, the log and the greeting."""

import asyncio
import fcntl
import ipaddress
import logging
import logging.handlers
import os
import resource
import shutil
import socket
import sys
import time
from contextlib import suppress

from daat_locus.auth.certificate import fingerprints, lan_addresses
from daat_locus.config import loading
from daat_locus.config.home import Home
from daat_locus.config.settings import CheckpointSettings, DaemonSettings
from daat_locus.core.errors import Conflict
from daat_locus.daemon import Daemon
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.store.integrity import check_databases

LOG_BYTES = 5 << 20
LOG_FILES = 3
OPEN_FILES = 8192
ROOM_TO_START = 1 << 20


def run(home: Home, first_token: bool) -> None:
    home.create()
    with home.lock.open("a") as lock:
        _take(lock.fileno(), home)
        home.address.unlink(missing_ok=True)
        if shutil.disk_usage(home.root).free < ROOM_TO_START:
            Checkpoints(home.checkpoints, CheckpointSettings()).make_room()
        check_databases(home.root)
        loaded = loading.load(home)
        listener = listen(loaded.settings.daemon)
        _start_logging(home)
        for warning in loaded.warnings:
            logging.getLogger(__name__).warning("%s", warning)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))
        asyncio.run(_serve(home, loaded, listener, first_token))
    logging.shutdown()
    sys.stdout.flush()
    os._exit(0)  # a download or a model load may still hold a native thread


def _take(descriptor: int, home: Home) -> None:
    for _ in range(10):  # `daemon status` holds the lock for an instant
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.02)
    raise Conflict(f"A daemon is already running on {home.root}.", "Stop it with `daat-locus daemon stop`.")


def listen(settings: DaemonSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        cause = f"Cannot listen on {settings.host} port {settings.port}: {os.strerror(error.errno or 0)}."
        raise Conflict(cause, "Stop what uses that port, or set daemon.port in config.toml.") from error
    # Accepted sockets inherit this. Without it, a small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def addresses(settings: DaemonSettings) -> list[str]:
    """This machine's own address first, then those for the LAN."""
    hosts = {"0.0.0.0": ["127.0.0.1", *lan_addresses()], "::": ["::1"]}.get(settings.host, [settings.host])
    return [
        f"{'http' if _is_loopback(host) else 'https'}://{f'[{host}]' if ':' in host else host}:{settings.port}"
        for host in hosts
    ]


def _is_loopback(host: str) -> bool:
    return ipaddress.ip_address(socket.getaddrinfo(host, None)[0][4][0]).is_loopback


def _start_logging(home: Home) -> None:
    home.log.touch(mode=0o600)
    file = logging.handlers.RotatingFileHandler(home.log, maxBytes=LOG_BYTES, backupCount=LOG_FILES, encoding="utf-8")
    handlers: list[logging.Handler] = [file, logging.StreamHandler(sys.stdout)]
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", handlers=handlers)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)


async def _serve(home: Home, loaded: loading.Loaded, listener: socket.socket, first_token: bool) -> None:
    daemon = Daemon(home, loaded)
    daemon.stop_on_signals()
    urls = addresses(loaded.settings.daemon)

    def greet() -> None:
        logging.getLogger(__name__).info("Listening at %s", " and ".join(urls))
        logging.getLogger(__name__).info(
            "Certificate fingerprint: %s. Key fingerprint: %s.", *fingerprints(daemon.certificate.pem)
        )
        if first_token and not daemon.tokens.all():
            # Printed, and never logged.
            token = daemon.tokens.create("first")
            elsewhere = f" From another device, open {urls[-1]} and compare the fingerprint." * (len(urls) > 1)
            print(
                f"\nOpen {urls[0]} and log in with this token, which is shown once.{elsewhere}\n\n  {token}\n",
                flush=True,
            )
        elif not daemon.tokens.all():
            logging.getLogger(__name__).info("To log in, run `daat-locus daemon token create NAME`.")

    await daemon.serve(listener, urls[0], greet)
