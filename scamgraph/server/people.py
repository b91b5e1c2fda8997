"""The routes that say who the addresses of a case are, and what can be frozen."""

from typing import Annotated

from fastapi import Response
from pydantic import BaseModel, Field

from graphgen.query.cases.first_gas import FirstGas, read_first_gas
from graphgen.query.cases.held_funds import HeldFunds, freezable_funds
from graphgen.query.cases.victims import Victim, read_victims
from graphgen.query.legs import Page
from graphgen.store.notes import AddressNote, load_notes
from ingest.address import to_hex
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.ens import resolve_address
from scamgraph.jobs.funders import find_funders
from scamgraph.jobs.notes import change_note
from scamgraph.jobs.victims import victims_csv
from scamgraph.server.reading import GRAPH, Rows
from scamgraph.server.replies import JsonRoutes
from scamgraph.server.shelf import Shelf
from scamgraph.web.report.lists import page_of


class NewNote(BaseModel, extra="forbid"):
    name: str | None = None
    note: str | None = None


class CallLimit(BaseModel, extra="forbid"):
    max_calls: Annotated[int | None, Field(ge=1)] = None


class _Csv(Response):
    media_type = "text/csv"


def add_people(routes: JsonRoutes, context: JobContext, shelf: Shelf) -> None:
    @routes.get(GRAPH + "/freezes")
    def freezes(name: str, rows: Rows) -> Page[HeldFunds]:
        """The USDT and USDC that is still held. /evidence takes its `issuer`, or its `address`."""
        with shelf.open(name) as (db, graph):
            return page_of(freezable_funds(db, graph), rows)

    @routes.get(GRAPH + "/victims")
    def victims(name: str, rows: Rows) -> Page[Victim]:
        """Who lost by the graph's thefts or paid its seeds, the largest loss first."""
        with shelf.open(name) as (db, graph):
            return page_of(read_victims(db, graph), rows)

    @routes.app.get(GRAPH + "/victims.csv", response_class=_Csv)
    def victims_as_csv(name: str) -> Response:
        """The file of `scamgraph victims --out`."""
        with shelf.open(name) as (db, graph):
            return _Csv(victims_csv(read_victims(db, graph), load_notes(db)))

    @routes.get(GRAPH + "/funders")
    def funders(name: str) -> list[FirstGas]:
        """Who paid the first gas of each seed and main mule, as far as the store knows."""
        with shelf.open(name) as (db, graph):
            return read_first_gas(db, graph)

    @routes.add("POST", GRAPH + "/funders")
    def fetch_funders(name: str, limit: CallLimit) -> list[FirstGas]:
        """The same, after fetching for those that are `unread`. It answers when it is done."""
        return find_funders(context, name, limit.max_calls)

    @routes.add("POST", "/api/names/{name}")  # as it fetches
    def address_of(name: str) -> str:
        """The address that an ENS name has today. An address comes back as it is."""
        return to_hex(resolve_address(context, name))

    @routes.get("/api/notes")
    def notes() -> list[AddressNote]:
        """The user's own names and notes, which hold in every graph and steer none."""
        with context.store.transaction() as db:
            return list(load_notes(db).values())

    @routes.add("PUT", "/api/notes/{address}")
    def note(address: str, given: NewNote) -> AddressNote:
        """A field that is left out stays as it is."""
        return change_note(context.store, resolve_address(context, address), given.name, given.note)

    @routes.add("DELETE", "/api/notes/{address}")
    def remove_note(address: str) -> AddressNote:
        return change_note(context.store, resolve_address(context, address), "", "")
