// Starts the server's jobs, reports on them, and draws the page anew when its graph has changed.

import { data } from "../context.js";
import { button, byId, refill } from "../dom.js";
import { counted } from "../words.js";
import { drawAnew } from "./redraw.js";
import { pageOf, request } from "./server.js";

const jobLine = byId("job");
let awaited = null; // the job that this page started
let nextLook;

export async function startJob(path, body, method = "POST") {
  const job = await (await request(path, { method, body })).json();
  awaited = job.id;
  showJob(job);
  lookIn(100);
}

export function lookIn(milliseconds) {
  clearTimeout(nextLook);
  nextLook = setTimeout(look, milliseconds);
}

function say(text, control) {
  jobLine.hidden = false;
  jobLine.children[0].textContent = text;
  if (jobLine.children[1] !== control) refill(jobLine, jobLine.children[0], control);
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
    say(/** @type {Error} */ (error).message, hideButton);
  } finally {
    isLooking = false;
  }
}
