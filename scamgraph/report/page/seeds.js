// The table of seeds, where there are several.

function setUpSeeds(mainAsset) {
  const sums = (index, column) =>
    nodes[index].moved.filter((own) => +own[column]).map((own) => withSymbol(own[column], own[0]));
  const sent = (index) => +(nodes[index].moved.find(([asset]) => asset === mainAsset)?.[4] ?? 0);
  const seeds = d3.range(nodes.length).filter((index) => nodes[index].role === "seed");
  const cells = (index) => [
    addressLink(index),
    nodes[index].name,
    [...new Set(nodes[index].listings?.map((each) => each.source))].join(", "),
    sums(index, 2),
    sums(index, 4),
  ];
  const headers = ["Address", "Name", "Listed by", ">Received", ">Sent"];
  const ordered = d3.sort(seeds, (index) => -sent(index));
  document.getElementById("seeds")?.append(pagedTable(headers, ordered, cells, 10));
}
