"""The tables of graphs and runs, and the transfers that count for a graph."""
