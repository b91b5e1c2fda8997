"""Which rows of each table a bundle carries. Every table is named here, and a test holds to that.

The conditions read two temporary tables: `bundled` has the graph's id, and `kept` has each address
with the blocks that are taken of its history.
"""

_OF_GRAPH = "graph_id = (SELECT id FROM bundled)"
_WHOLLY_KEPT = "address IN (SELECT address FROM kept WHERE 0 <@ blocks AND upper(blocks) > 2^30)"
_IN_USE = "source NOT IN (SELECT source FROM left_out_sources)"
_OF_EDGES = f"tx_hash IN (SELECT tx_hash FROM graph_edges WHERE {_OF_GRAPH})"
_OF_KEPT = """
SELECT transfers.* FROM kept, unnest(blocks) AS span, transfers
WHERE {end} = address AND block >= lower(span) AND block < upper(span)"""

_TRANSFERS = f"""(
{_OF_KEPT.format(end="sender")} UNION ALL {_OF_KEPT.format(end="receiver")}
  AND NOT EXISTS (SELECT FROM kept WHERE address = sender AND block <@ blocks)
) AS transfers"""
# Whole blocks that were scanned are whole in the bundle only for the addresses that it keeps.
_COVERAGE = """(
SELECT DISTINCT ON (address, kind, origin) address, kind, origin, tip, read_at,
       blocks * range_agg(final) OVER (PARTITION BY address, kind, origin) AS final,
       blocks * range_agg(provisional) OVER (PARTITION BY address, kind, origin, tip) AS provisional
FROM (
    SELECT kept.*, kind, origin, final, provisional, tip, read_at
    FROM kept JOIN coverage USING (address)
    UNION ALL
    SELECT kept.*, kind, origin, final, provisional, tip, read_at
    FROM kept, coverage WHERE coverage.address = ''
) AS own ORDER BY address, kind, origin, read_at DESC
) AS coverage"""

# What follows FROM.
CARRIED = {
    "graphs": "graphs WHERE id = (SELECT id FROM bundled)",
    "graph_nodes": f"graph_nodes WHERE {_OF_GRAPH}",
    "graph_edges": f"graph_edges WHERE {_OF_GRAPH}",
    "graph_outcomes": f"graph_outcomes WHERE {_OF_GRAPH}",
    "graph_seed_outcomes": f"graph_seed_outcomes WHERE {_OF_GRAPH}",
    "graph_blends": f"graph_blends WHERE {_OF_GRAPH}",
    "control_slots": f"control_slots WHERE {_OF_GRAPH}",
    "transfers": _TRANSFERS,
    "coverage": _COVERAGE,
    "balances": f"balances WHERE {_WHOLLY_KEPT}",
    "token_balances": f"token_balances WHERE {_WHOLLY_KEPT}",
    "freezes": "freezes WHERE address IN (SELECT address FROM kept)",
    "checks": f"checks WHERE {_WHOLLY_KEPT}",
    "omissions": f"omissions WHERE {_WHOLLY_KEPT}",
    "bridge_receipts": f"bridge_receipts WHERE {_OF_EDGES}",
    "departures": f"departures WHERE {_OF_EDGES}",
    "payouts": f"payouts WHERE {_OF_EDGES}",
    "label_lists": f"label_lists WHERE {_IN_USE}",
    "labels": f"labels WHERE list IN (SELECT list FROM label_lists WHERE {_IN_USE})",
    "listed_tokens": f"listed_tokens WHERE {_IN_USE}",
    "left_out_sources": "left_out_sources",
    "tokens": "tokens",
    "prices": "prices",
    "tips": "tips",
}
# Columns that are carried empty: an error may quote a URL, and the imports stay behind.
BLANKED = {"label_lists": {"error"}, "transfers": {"import_file"}}

_IMPORTS = "They name the user's files. The rows that came from those are carried."
_INFERRED = "Inferences, from known addresses that stay behind. `classify` makes them again."
LEFT_OUT = {
    "chain": "The bundle's contents name the chain.",
    "runs": "A log of this installation.",
    "address_notes": "The user's private words, which are of all their cases.",
    "seals": "They only save a refresh some time.",
    "graph_rankings": _INFERRED,
    "graph_scores": _INFERRED,
    "events": "What this installation's refreshes have noticed.",
    "alert_destinations": "Where this installation sends its alerts.",
    "allowances": "The quota of this installation's keys.",
    "providers_without_receipts": "About this installation's providers.",
    "label_checks": "It only saves calls, and tells of other cases. The answers are labels.",
    "imports": _IMPORTS,
    "import_files": _IMPORTS,
    "import_coverage": _IMPORTS,
    "import_decimals": _IMPORTS,
    "spare_transfers": _IMPORTS,
}
