from tests.support.world import pay


def test_the_planner_knows_a_large_graphs_size_as_soon_as_it_is_stored(world):
    world.set_chain([pay(1, "small", "a"), *(pay(2, "seed", f"m{n}") for n in range(600))])
    world.crawl("small")
    world.sql("ANALYZE")
    graph = world.crawl(max_hops=1).stored
    for table in ("graph_nodes", "graph_edges", "graph_outcomes"):
        query = f"EXPLAIN (FORMAT json) SELECT * FROM {table} WHERE graph_id = {graph.id}"
        assert world.sql(query)[0][0][0]["Plan"]["Plan Rows"] >= 500
