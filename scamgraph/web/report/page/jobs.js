// Starts the server's jobs, reports on them, and draws the page anew when its graph has changed.

const jobLine = byId("job");
let awaited = null; // the job that this page started
let nextLook;

async function startJob(path, body, method = "POST") {
  const job = await (await request(path, { method, body })).json();
  awaited = job.id;
  showJob(job);
  lookIn(100);
}

function lookIn(milliseconds) {
  clearTimeout(nextLook);
  nextLook = setTimeout(look, milliseconds);
}

function say(text, control) {
  jobLine.hidden = false;
  jobLine.firstChild.textContent = text;
  if (jobLine.children[1] !== control) refill(jobLine, jobLine.firstChild, control);
}

const stopButton = button("Stop", () => request("/api/job", { method: "DELETE" }));
const hideButton = button("Hide", () => (jobLine.hidden = true));

function showJob(job) {
  const { stage, hop, addresses, calls } = job.progress;
  const figures = [hop && `hop ${hop}`, addresses && `${counted(addresses, "address")} read`, counted(calls, "call")];
  if (job.is_running) say(`${job.title}. ${stage}: ${figures.filter(Boolean).join(", ")}.`, stopButton);
  else say(`${job.title}. ${job.result}`, hideButton);
}

let isLooking = false;
let wasRunning = false;

async function look() {
  if (isLooking) return lookIn(100);
  isLooking = true;
  try {
    const { job, graphs } = await (await request("/api/status")).json();
    const shown = graphs.find(({ name }) => name === data.graph);
    if (job?.id === awaited && job.graph && job.graph !== data.graph) return location.assign(pageOf(job.graph));
    const isAboutToChange = job?.is_running && !job.graph;
    if (shown && shown.version !== data.version && !isAboutToChange) await drawAnew();
    if (job && (job.is_running || wasRunning || job.id === awaited)) showJob(job);
    wasRunning = job?.is_running;
    if (job?.id === awaited && !wasRunning) awaited = null;
    lookIn(isAboutToChange ? 100 : wasRunning ? 300 : 3000);
  } catch (error) {
    say(error.message, hideButton);
  } finally {
    isLooking = false;
  }
}

async function drawAnew() {
  const text = await (await request("/", { query: { graph: data.graph } })).text();
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const main = document.querySelector("main");
  const [isInPanel, focusAgain] = [panel.contains(document.activeElement), noteFocus()];
  const isTyping = panel.querySelector(":is(input, select):focus");
  await allLoaded(panel);
  keepPlace();
  Object.assign(data, JSON.parse(fresh.getElementById("data").textContent));
  source.forget();
  // So that the page stays where it is while its parts load.
  Object.assign(main.style, { minHeight: `${main.offsetHeight}px`, overflowAnchor: "none" });
  main.replaceChildren(...fresh.querySelector("main").children);
  drawPage();
  drawControls();
  if (!panel.hidden && !isTyping) await followLink({ takesFocus: false });
  if (isInPanel && !panel.contains(document.activeElement)) panel.focus({ preventScroll: true });
  await allLoaded(main);
  Object.assign(main.style, { minHeight: "", overflowAnchor: "" });
  if (document.activeElement === document.body) focusAgain();
}
