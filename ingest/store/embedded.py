"""A private Postgres server, started on first use. It listens on a socket that only its owner
can reach, and on no port."""

import logging
import os
import re
import secrets
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock
from sqlalchemy import URL

from ingest.errors import StoreError
from ingest.store.server_account import (
    SYSTEM_FOLDER,
    SystemAccount,
    public_folder,
    system_account,
    user_of,
)

log = logging.getLogger(__name__)

_SOCKET = ".s.PGSQL.5432"
_STOP_SIGNALS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}
_USABLE_SOCKET_FOLDER = re.compile(r"[\w ./+-]{1,85}", re.ASCII)  # a socket's path is short
_START_SECONDS = 300  # recovery after a crash may take a while
_CLOCK_SLACK_SECONDS = 10
_SETTINGS = """
listen_addresses = ''
unix_socket_permissions = 0700
shared_buffers = 512MB
maintenance_work_mem = 256MB
max_wal_size = 4GB
random_page_cost = 1.1
log_checkpoints = off
include_if_exists = 'socket.conf'
"""


class _Running(NamedTuple):
    process: psutil.Process
    has_moved: bool  # its folder has, since it started
    socket_folder: str | None  # None until it is ready


class EmbeddedServer:
    def __init__(self, home: Path) -> None:
        self._home = home.expanduser().absolute()
        self._data = self._home / "postgres"

    def start(self) -> URL:
        """Starts the server unless it runs. It keeps running, for other commands to share."""
        try:
            with self._lock():
                if not self._data.exists():
                    self._create()
                socket_folder = self._await_ready()
        except OSError as error:
            raise StoreError(f"Cannot set up the database in {self._home}: {error}.") from None
        query = {"host": socket_folder, "port": "5432"}
        return URL.create("postgresql", "scamgraph", database="postgres", query=query)

    def stop(self, mode: str = "fast") -> bool:
        """Says whether it was running."""
        if not (running := self._running()):
            return False
        deadline = time.monotonic() + _START_SECONDS
        with suppress(psutil.NoSuchProcess):
            running.process.send_signal(_STOP_SIGNALS[mode])
            while running.process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    raise StoreError(f"Postgres did not stop; see {self._data / 'server.log'}.")
                time.sleep(0.02)
        return True

    def destroy(self) -> None:
        """Stops the server and deletes its data, wherever that is kept."""
        self.stop("immediate")
        if self._data.is_symlink():
            shutil.rmtree(self._data.resolve().parent)
            self._data.unlink()
        elif self._data.exists():
            shutil.rmtree(self._data)

    @property
    def _account(self) -> SystemAccount:
        return user_of(self._data) or system_account()

    def _lock(self) -> FileLock:
        """What root makes in a user's home, it makes as that user."""
        path, user = self._home / "postgres.lock", user_of(self._home)
        if user and user.uid is not None:
            user.run("mkdir", "-p", self._home)
            user.run("touch", path)
        self._home.mkdir(parents=True, exist_ok=True)
        if path.exists() and not os.access(path, os.W_OK):
            path.unlink()  # root's, from an earlier release
        return FileLock(path)

    def _create(self) -> None:
        if self._data.is_symlink():
            raise StoreError(f"{self._data} points to {self._data.readlink()}, which is gone.")
        account = self._account
        folder = self._home if account.can_enter(self._home) else self._system_folder()
        # Built aside and then renamed, so that an interrupted start leaves no half cluster.
        draft = account.private_folder(folder)
        options = "--username=scamgraph --auth=trust --encoding=UTF8 --locale=C"
        self._run(account, account.binaries() / "initdb", *options.split(), data=draft)
        self._run(account, "tee", "-a", "postgresql.conf", data=draft, text=_SETTINGS)
        data = draft.rename(folder / "postgres")
        if folder != self._home:
            self._data.symlink_to(data)

    def _system_folder(self) -> Path:
        folder = public_folder(public_folder(SYSTEM_FOLDER) / secrets.token_hex(6))
        log.warning(
            "Postgres cannot run as root, and its account cannot enter %s, "
            "so the database is kept in %s.",
            self._home,
            folder,
        )
        return folder

    def _await_ready(self) -> str:
        deadline, launches = time.monotonic() + _START_SECONDS, 0
        while time.monotonic() < deadline:
            if not (running := self._running()):
                launches += 1
                try:
                    self._launch()
                    continue
                except StoreError:
                    # The children of a killed server hold its memory for a moment.
                    if launches == 20:
                        raise
            elif running.socket_folder:
                if not running.has_moved and self._has_socket(running.socket_folder):
                    return running.socket_folder
                self.stop()
            time.sleep(0.2)
        raise StoreError(f"Postgres did not become ready; see {self._data / 'server.log'}.")

    def _has_socket(self, folder: str) -> bool:
        """A cleaner of /tmp may have removed it, and anyone may have made another."""
        try:
            return Path(folder, _SOCKET).lstat().st_uid == self._data.stat().st_uid
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return False

    def _running(self) -> _Running | None:
        """The live Postgres of this folder, even if it was started under another path."""
        with suppress(FileNotFoundError, IndexError, ValueError, psutil.Error):
            lines = _pid_file(self._data)
            process, started_in = psutil.Process(int(lines[0])), Path(lines[1])
            if process.status() == psutil.STATUS_ZOMBIE or process.name() != "postgres":
                return None
            has_moved = not (started_in.exists() and started_in.samefile(self._data))
            if has_moved and not _has_left(process, started_in, int(lines[2])):
                return None
            return _Running(process, has_moved, lines[4] if lines[-1].strip() == "ready" else None)
        return None

    def _launch(self) -> None:
        account = self._account
        if not self._data.is_symlink() and not os.geteuid() and not account.can_enter(self._home):
            kept = self._system_folder() / "postgres"
            subprocess.run(["mv", self._data, kept], check=True)  # which keeps the owner
            self._data.symlink_to(kept)
        data = self._data.resolve()
        for stale in ("postmaster.pid", f"{_SOCKET}.lock", "socket.conf"):
            (data / stale).unlink(missing_ok=True)
        usable = _USABLE_SOCKET_FOLDER.fullmatch(str(data))
        socket_folder = data if usable else account.private_folder(Path("/tmp"))
        setting = f"unix_socket_directories = '\"{socket_folder}\"'\n"
        self._run(account, "tee", "socket.conf", data=data, text=setting)
        start = "start", "--log=server.log", f"--timeout={_START_SECONDS}"
        self._run(account, account.binaries() / "pg_ctl", *start, data=data)

    def _run(
        self, account: SystemAccount, *command: str | Path, data: Path, text: str = ""
    ) -> None:
        # The folder goes in the environment, since pg_ctl passes its arguments through a shell.
        done = account.run(*command, data=data.resolve(), text=text)
        if done.returncode:
            reason = done.stderr.strip().partition("\n")[0]
            raise StoreError(f"Postgres failed ({reason}); see {data.resolve() / 'server.log'}.")


def _pid_file(data: Path) -> list[str]:
    return (data / "postmaster.pid").read_text().splitlines()


def _has_left(process: psutil.Process, folder: Path, started_at: int) -> bool:
    """Not so for a copied home, whose original still has the server, nor for a reused pid."""
    with suppress(OSError, IndexError):
        if _pid_file(folder)[0] == str(process.pid):
            return False
    return abs(process.create_time() - started_at) < _CLOCK_SLACK_SECONDS
