"""One database holds one chain. Another chain's lies beside the first, on the same server."""

from contextlib import closing

from sqlalchemy import URL

from ingest.chains import MAINNET, Chain
from ingest.store.database import Store

_LONGEST_NAME = 63  # bytes; Postgres would cut a longer one, and with it the chain


def open_store(url: str | URL, chain: Chain | None) -> Store:
    """With no chain, the database of the URL, whichever chain it holds."""
    store = Store(url)
    if chain is None:
        return store
    if (store.chain_id() or MAINNET.id) != chain.id:
        try:
            beside = store.database_beside(_name_beside(store.url, chain))
        finally:
            store.close()
        store = Store(beside, store.url)
    try:
        store.claim_chain(chain.id, "--chain")
    except BaseException:
        store.close()
        raise
    return store


def store_of(store: Store, chain: Chain) -> Store:
    """That chain's database, made unless it is there. It is closed with `store`."""
    if chain.id == store.chain().id:
        return store
    if chain.id not in store.others:
        store.others[chain.id] = open_store(store.first_url, chain)
    return store.others[chain.id]


def has_store(store: Store, chain: Chain) -> bool:
    if chain.id in (store.chain().id, *store.others):
        return True
    if store.has_beside(_name_beside(store.first_url, chain)):
        return True
    if store.url == store.first_url:
        return False
    with closing(Store(store.first_url)) as first:
        return first.chain().id == chain.id


def _name_beside(url: URL, chain: Chain) -> str:
    first, ending = url.database or url.username or "scamgraph", f"_{chain.id}"
    return first.encode()[: _LONGEST_NAME - len(ending)].decode(errors="ignore") + ending
