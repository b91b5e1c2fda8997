"""The events of a transaction, in hex, as providers give them."""

from msgspec import Struct


class EventLog(Struct):
    address: str
    topics: list[str]
    data: str


class ReceiptLogs(Struct, rename="camel"):
    transaction_hash: str
    logs: list[EventLog]
