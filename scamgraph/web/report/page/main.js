// Starts the page.

function setUpCharts() {
  const charts = [...document.querySelectorAll(".charts")];
  const tabs = [...document.querySelectorAll("#tabs button")];
  for (const chart of charts) {
    const asset = +chart.dataset.asset;
    chart.append(html("h3", { class: "printed" }, assets[asset].symbol));
    chart.append(drawFlow(asset), asset in data.timelines ? drawTimeline(asset) : "");
  }
  const choose = (chosen) =>
    tabs.forEach((tab, index) => {
      tab.setAttribute("aria-pressed", index === chosen);
      charts[index].classList.toggle("away", index !== chosen);
    });
  tabs.forEach((tab, index) => tab.addEventListener("click", () => choose(index)));
  choose(0);
}

function followLink() {
  const wanted = location.hash.slice(1).toLowerCase();
  if (nodeAt.has(wanted)) showAddress(nodeAt.get(wanted));
  else panel.hidden = true;
  if (wanted.startsWith("service-")) document.getElementById(wanted)?.setAttribute("open", "");
}

const mainAssets = [...document.querySelectorAll(".charts:not(.minor)")].map((c) => +c.dataset.asset);
setUpCharts();
mainAssets.forEach(listResting);
listOrigins(mainAssets[0]);
listSeeds(mainAssets[0]);
setUpExits();
setUpSearch();
followLink();
addEventListener("hashchange", followLink);
addEventListener("keydown", (event) => event.key === "Escape" && closePanel());
