"""The record of imports."""

from alembic import op

revision = "0005"
down_revision = "0004"

_TABLES = """
ALTER TABLE transfers ADD COLUMN import_file integer;
CREATE TABLE imports (
    id integer PRIMARY KEY, imported_at timestamptz NOT NULL, reading text NOT NULL);
CREATE TABLE import_files (
    id integer PRIMARY KEY, import_id integer NOT NULL REFERENCES imports ON DELETE CASCADE,
    name text NOT NULL, digest bytea NOT NULL, transfers bigint NOT NULL,
    estimates_blocks boolean NOT NULL);
CREATE TABLE spare_transfers AS
    SELECT timestamp, gas_used, block, tx_index, repeat, kind, failed, tx_hash, sender, receiver,
           asset, value, gas_price, nonce, has_calldata, fingerprint, import_file
    FROM transfers WITH NO DATA;
CREATE INDEX spare_transfers_by_sender ON spare_transfers (sender, block);
CREATE TABLE import_coverage (
    import_id integer REFERENCES imports ON DELETE CASCADE, address bytea, kind smallint,
    blocks int4multirange NOT NULL, PRIMARY KEY (address, kind, import_id));
CREATE TABLE import_decimals (
    address bytea, import_id integer, decimals smallint NOT NULL, PRIMARY KEY (address, import_id));
"""
_REQUIRED = "timestamp block repeat kind failed tx_hash sender receiver asset value fingerprint"

# All that was imported so far becomes import 0. Nothing tells where a token's decimals came
# from, so the next provider to state them may correct them.
_EARLIER = """
WITH earlier AS (SELECT count(*) FROM transfers WHERE origin = 'file' HAVING count(*) > 0),
     recorded AS (INSERT INTO imports SELECT 0, now(), '' FROM earlier)
INSERT INTO import_files SELECT 0, 0, '(all earlier imports)', '', count, false FROM earlier;
INSERT INTO import_coverage
    SELECT id, address, kind, final FROM coverage, imports WHERE origin = 'file';
INSERT INTO import_decimals SELECT address, -1, decimals FROM tokens WHERE decimals IS NOT NULL;
"""


def upgrade() -> None:
    op.execute(_TABLES)
    for column in (*_REQUIRED.split(), "import_file"):
        op.alter_column("spare_transfers", column, nullable=False)
    op.execute(_EARLIER)
