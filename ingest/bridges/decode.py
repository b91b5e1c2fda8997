"""From a receipt's logs to departures and payouts. It loads web3's ABI codec, which is slow."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from eth_abi.abi import decode
from eth_abi.exceptions import DecodingError
from eth_utils.crypto import keccak

from ingest.address import from_hex, to_hex
from ingest.bridges.departure import Departure
from ingest.bridges.events import EVENTS, BridgeEvent, DecodedLog, Fields, Reading
from ingest.bridges.payout import Payout
from ingest.chains import Chain
from ingest.contracts import known_contracts
from ingest.receipt import EventLog


class _Layout(NamedTuple):
    event: BridgeEvent
    name: str
    indexed: dict[str, str]  # types by name
    in_data: dict[str, str]


def _lay_out(event: BridgeEvent) -> tuple[tuple[str, str], _Layout]:
    name, _, declared = event.declaration.removesuffix(")").partition("(")
    arguments = [argument.split() for argument in declared.split(", ")]
    topic = to_hex(keccak(text=f"{name}({','.join(words[0] for words in arguments)})"))
    layout = _Layout(event, name, {}, {})
    for type_, *indexed, argument in arguments:
        # A string is read as bytes, since nothing makes it valid UTF-8.
        (layout.indexed if indexed else layout.in_data)[argument] = type_.replace("string", "bytes")
    return (event.bridge, topic), layout


_LAYOUTS = dict(map(_lay_out, EVENTS))


def decode_departures(chain: Chain, logs: Iterable[EventLog]) -> list[Departure]:
    return [_departure(e, read) for e, read in _read(chain, logs) if isinstance(read, DecodedLog)]


def decode_payouts(chain: Chain, logs: Iterable[EventLog]) -> list[Payout]:
    return [read for _, read in _read(chain, logs) if isinstance(read, Payout)]


def _read(chain: Chain, logs: Iterable[EventLog]) -> list[tuple[BridgeEvent, Reading]]:
    """A log that does not decode tells nothing."""
    contracts = known_contracts(chain.listed_as)
    found: list[tuple[BridgeEvent, Fields]] = []
    for log in logs:
        with suppress(DecodingError, ValueError, OverflowError):
            contract = contracts.get(from_hex(log.address, 20))
            topic = "".join(log.topics[:1]).lower()
            if contract and (layout := _LAYOUTS.get((contract.owner, topic))):
                found.append((layout.event, _fields(layout, log)))
    events = [fields for _, fields in found]
    return [
        (event, event.read(Fields(**vars(fields), chain=chain.listed_as, events=events)))
        for event, fields in found
    ]


def _fields(layout: _Layout, log: EventLog) -> Fields:
    topics = b"".join(from_hex(topic, 32) for topic in log.topics[1:])
    values = (
        *decode(list(layout.indexed.values()), topics),
        *decode(list(layout.in_data.values()), bytes.fromhex(log.data[2:])),
    )
    names = (*layout.indexed, *layout.in_data)
    return Fields(event=layout.name, **dict(zip(names, values, strict=True)))


def _departure(event: BridgeEvent, reading: DecodedLog) -> Departure:
    return Departure(
        event.bridge,
        *reading.to,
        reading.with_call,
        None if reading.reference is None else str(reading.reference),
        reading.memo,
        bytes.fromhex(reading.sender[2:]) if reading.sender else None,
        reading.amount,
        event.checked,
    )
