"""The connection to Postgres."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeVar, cast

import psycopg
from psycopg import sql
from psycopg.pq import Format
from psycopg.types.string import BytesBinaryDumper
from sqlalchemy import URL, Connection, create_engine, event, exc, func, make_url, select
from sqlalchemy.dialects.postgresql import insert

from ingest.chains import MAINNET, Chain, chain_with_id
from ingest.errors import InputError, StoreError
from ingest.store import schema
from ingest.store.migrate import upgrade

log = logging.getLogger(__name__)

OLDEST_POSTGRES = 15
_DATABASE = "SELECT FROM pg_database WHERE datname = %s"
_FAILURES = (exc.OperationalError, psycopg.OperationalError, psycopg.errors.InsufficientPrivilege)

T = TypeVar("T")


class Store:
    """One database, migrated to today's schema. Safe to use from several threads."""

    def __init__(self, url: str | URL, first: URL | None = None) -> None:
        """`first` is the database beside which this one lies, if it does."""
        self.url = _psycopg_url(url)
        self.first_url = first or self.url
        self.others: dict[int, Store] = {}  # of other chains, opened through this one
        self._chain_id: int | None = None
        self._engine = create_engine(
            self.url, connect_args={"connect_timeout": 10}, pool_size=8, max_overflow=24
        )
        event.listen(self._engine, "connect", _tune)
        try:
            with self.transaction() as db:
                if (db.dialect.server_version_info or (0,)) < (OLDEST_POSTGRES,):
                    raise StoreError(f"scamgraph needs Postgres {OLDEST_POSTGRES} or newer.")
                upgrade(db)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self, *, snapshot: bool = False) -> Iterator[Connection]:
        """Commits at the end. With `snapshot`, every read sees the same moment."""
        with self._connection() as db:
            if snapshot:
                db.execution_options(isolation_level="REPEATABLE READ")
            with db.begin():
                yield db

    @asynccontextmanager
    async def lock(self, name: str, *, wait: bool = True) -> AsyncIterator[bool]:
        """Excludes other processes, and is let go if this one dies. Says whether it is held."""
        take = select(func.pg_try_advisory_lock(func.hashtextextended(name, 0)))
        with self._connection() as db:
            db.execution_options(isolation_level="AUTOCOMMIT")
            db.detach()  # closing it then ends the lock, where the pool would keep it
            held = bool(db.scalar(take))
            if wait and not held:
                log.warning("Waiting for another run that is at work on the %s.", name)
                while not (held := bool(db.scalar(take))):
                    await asyncio.sleep(0.5)
            try:
                yield held
            finally:
                with suppress(exc.DBAPIError):  # at once, and not when the server notices
                    db.execute(select(func.pg_advisory_unlock_all()))

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except (exc.DBAPIError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            if not isinstance(error, _FAILURES) and not isinstance(cause, _FAILURES):
                raise
            reason = str(cause).strip().partition("\n")[0]
            raise StoreError(
                f"Cannot use the database at {self.location}: {reason}. "
                "What was stored is safe; check the server and run the command again."
            ) from None

    @property
    def location(self) -> str:
        """The URL without its password."""
        query = {key: value for key, value in self.url.query.items() if "password" not in key}
        return libpq_url(self.url._replace(password=None).set(query=query))

    def chain_id(self) -> int | None:
        if self._chain_id is None:  # once given, it never changes
            with self.transaction() as db:
                self._chain_id = db.scalar(select(schema.chain.c.chain_id))
        return self._chain_id

    def chain(self) -> Chain:
        return chain_with_id(self.chain_id() or MAINNET.id)

    def claim_chain(self, chain_id: int, provider: str) -> None:
        """One database holds one chain: the first that it is given."""
        if self.chain_id() is None:
            with self.transaction() as db:
                claim = insert(schema.chain).values(singleton=True, chain_id=chain_id)
                db.execute(claim.on_conflict_do_nothing())
        if (held := self.chain_id()) != chain_id:
            raise InputError(
                f"{provider} serves chain {chain_id}, but this database holds chain {held}. "
                f"Pass --chain {chain_with_id(chain_id).name} to use that chain's own database."
            )

    def has_beside(self, name: str) -> bool:
        with self.transaction() as db:
            return bool(driver(db).execute(_DATABASE, [name]).rowcount)

    def database_beside(self, name: str) -> URL:
        """Another database on this server, made unless it is there."""
        with self._connection() as db:
            db.execution_options(isolation_level="AUTOCOMMIT")
            server = driver(db)
            if not server.execute(_DATABASE, [name]).rowcount:
                try:
                    server.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
                except (psycopg.errors.DuplicateDatabase, psycopg.errors.UniqueViolation):
                    pass  # another command was quicker
                except psycopg.errors.InsufficientPrivilege:
                    raise StoreError(
                        f"This chain needs a database {name!r} beside {self.location}, and this "
                        "role may not create one. Have it created, or give the role CREATEDB."
                    ) from None
        return self.url.set(database=name)

    def compact(self, *tables: str) -> None:
        """Gives the room of deleted rows back to the disk. Other runs wait meanwhile."""
        with self._connection() as db:
            db.execution_options(isolation_level="AUTOCOMMIT")
            names = sql.SQL(", ").join(map(sql.Identifier, tables))
            driver(db).execute(sql.SQL("VACUUM (FULL, ANALYZE) {}").format(names))

    def close(self) -> None:
        while self.others:
            self.others.popitem()[1].close()
        self._engine.dispose()


class Snapshot:
    """What one transaction sees, for other threads to read too. It lasts as long as that one."""

    def __init__(self, db: Connection) -> None:
        self._engine, self._name = db.engine, db.scalar(select(func.pg_export_snapshot()))

    def read(self, reader: Callable[[Connection], T]) -> T:
        with self._engine.connect() as db:
            db.execution_options(isolation_level="REPEATABLE READ")
            with db.begin():
                driver(db).execute(sql.SQL("SET TRANSACTION SNAPSHOT {}").format(self._name))
                return reader(db)


def stored_chain(db: Connection) -> Chain:
    """The chain that this database holds; mainnet until it is given another."""
    return chain_with_id(db.scalar(select(schema.chain.c.chain_id)) or MAINNET.id)


def driver(db: Connection) -> psycopg.Connection[Any]:
    """The psycopg connection of the same transaction, for COPY and bulk reads."""
    return cast("psycopg.Connection[Any]", db.connection.driver_connection)


def exact_cursor(db: Connection) -> psycopg.Cursor[Any]:
    """Reads amounts as integers, which is faster than as decimals."""
    cursor = driver(db).cursor()
    loader = cursor.adapters.get_loader(cursor.adapters.types["int8"].oid, Format.TEXT)
    assert loader is not None
    cursor.adapters.register_loader("numeric", loader)
    return cursor


def libpq_url(url: URL) -> str:
    """As psql and psycopg read it: SQLAlchemy writes a space as itself, or as a plus."""
    start, mark, query = url.set(drivername="postgresql").render_as_string(False).partition("?")
    return start.replace(" ", "%20") + mark + query.replace("+", "%20")


def _psycopg_url(url: str | URL) -> URL:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        parsed = None
    if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise InputError("The database URL must look like postgresql://user:password@host/name.")
    return parsed.set(drivername="postgresql+psycopg")


def _tune(connection: psycopg.Connection[Any], _record: object) -> None:
    # Compiling pays off on long analytic queries, and costs up to seconds on ours.
    connection.execute("SET jit = off; SET work_mem = '64MB'; SET timezone = 'UTC'")
    connection.commit()
    # By type, psycopg would pick a bytea writer in Python, which makes COPY four times slower.
    connection.adapters.register_dumper(None, BytesBinaryDumper)
