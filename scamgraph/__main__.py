from scamgraph.cli.main import run

run()
