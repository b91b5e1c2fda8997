"""A loopback server that answers as the label services' documentation says, and made-up lists."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from ingest.chains import MAINNET
from ingest.labels.catalog import lists_of

LISTS = list(lists_of(MAINNET).values())


def address(number):
    return f"0x{0xABC000 + number:040x}"


def raw(number):
    return bytes.fromhex(address(number)[2:])


@contextmanager
def serve(answer):
    """`answer(path, query)` gives a status and a body. Yields the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            status, body = answer(url.path, dict(parse_qsl(url.query)))
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class LabelServices:
    """`tags[service][address] = (name, slugs)`. `refusals[service]` are sent first."""

    def __init__(self):
        self.tags = {"etherscan": {}, "blockscout": {}, "ethplorer": {}}
        self.refusals = {service: [] for service in self.tags}
        self.calls = []  # service, addresses, query

    def __call__(self, path, query):
        service = path.split("/")[1]
        asked = (query.get("address") or query.get("addresses") or path[-42:]).split(",")
        self.calls.append((service, asked, query))
        if self.refusals[service]:
            return self.refusals[service].pop(0)
        known = {a: self.tags[service][a] for a in asked if a in self.tags[service]}
        return 200, getattr(self, service)(asked, known)

    def etherscan(self, asked, known):
        assert len(asked) <= 100
        rows = [
            {"address": a, "nametag": name, "labels_slug": slugs, "reputation": 0}
            for a, (name, slugs) in known.items()
        ]
        if not rows:
            return {"status": "0", "message": "No matching records found", "result": []}
        return {"status": "1", "message": "OK", "result": rows}

    def blockscout(self, asked, known):
        def tags(name, slugs):
            yield {"slug": name.lower(), "name": name, "tagType": "name", "meta": "{}"}
            yield from ({"slug": slug, "name": slug, "tagType": "generic"} for slug in slugs)

        return {
            "addresses": {"0x" + a[2:].upper(): {"tags": [*tags(*t)]} for a, t in known.items()}
        }

    def ethplorer(self, asked, known):
        tagged = {"publicTags": known[asked[0]][1]} if known else {}
        return {"address": asked[0], "ETH": {"balance": 2.09e24}} | tagged


def service_settings(url):
    return {
        "nametag_url": f"{url}/etherscan/v2/api",
        "metadata_url": f"{url}/blockscout/metadata",
        "ethplorer_url": f"{url}/ethplorer",
    }


def list_path(part):
    (path,) = (listed.path for listed in LISTS if part in listed.path)
    return path


def dune_wallets(*wallets):
    """A file in the shape of Dune's, from addresses, owners and names."""
    rows = "\n    , ".join(
        f"({address}, '{owner}', '{name}', 'someone', date '2024-05-06') -- it's made up"
        for address, owner, name in wallets
    )
    columns = "address, cex_name, distinct_name, added_by, added_date"
    return f"{{{{config(alias = 'a')}}}}\nSELECT {columns} FROM (VALUES\n{rows}\n) AS x ({columns})"


def write_mirror(folder, lists=()):
    """The lists that a mirror needs, empty, and `lists`: contents by a part of the path."""
    for listed in LISTS:
        file = folder / listed.path
        file.parent.mkdir(parents=True, exist_ok=True)
        if listed.is_optional:
            continue
        empty = {"csv": "address,banned_address\n", "yaml": "[]", "json": "[]"}[file.suffix[1:]]
        file.write_text("tags: []" if "packs" in file.parts else empty)
    (folder / list_path("combinedAccount")).write_text("{}")
    for part, content in dict(lists).items():
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / list_path(part)).write_text(text)
    return folder
