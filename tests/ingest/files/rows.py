"""Made-up rows in each format."""

A, B, C, TOKEN = (f"0x{digits * 20}" for digits in ("a1", "b2", "c3", "70"))
USDT = "0xdac17f958d2ee523a2206206994597c13d831ec7"
TIME = 1_700_000_000


def raw(text):
    return bytes.fromhex(text[2:])


def tx(number):
    return f"0x{0xF00 + number:064x}"


def api_row(number=1, value=5, **more):
    row = {"blockNumber": 100, "timeStamp": TIME, "hash": tx(number), "from": A, "to": B}
    return {name: str(cell) for name, cell in (row | {"value": value} | more).items()}


def token_row(**more):
    return api_row(contractAddress=USDT, tokenDecimal=6, tokenSymbol="USDT", **more)


def reply(*rows):
    return {"status": "1", "message": "OK", "result": rows}


def table(*rows, separator=","):
    lines = [rows[0], *(row.values() for row in rows)]
    return "".join(separator.join(f'"{cell}"' for cell in line) + "\n" for line in lines)


def web_row(number=1, hash_column="Txhash", **more):
    start = {hash_column: tx(number), "Blockno": 100, "UnixTimestamp": TIME, "From": A}
    return start | more


def web_normal(number=1, value="0.5", status="", to=B, created="", **more):
    amounts = {"Value_IN(ETH)": "0", "Value_OUT(ETH)": value, "CurrentValue @ $2264.03/Eth": "1"}
    return web_row(number, To=to, ContractAddress=created, **amounts, Status=status, **more)


def web_token(number=1, value="1,100", token=USDT):
    return web_row(number, To=B, TokenValue=value, ContractAddress=token, TokenSymbol="USDT")


def edge(value="1", date="2024-01-31", **more):
    return {"from": A, "to": B, "value_eth": value, "block": 100, "date": date} | more
