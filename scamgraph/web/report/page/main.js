// Starts the page.

function drawPage() {
  drawCharts();
  drawLists();
  drawExits();
}

drawPage();
setUpPanel();
if (data.graph) setUpSearch();
followLink();
