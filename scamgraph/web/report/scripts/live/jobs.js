// Starts the server's jobs, reports on them, and draws the page anew when its graph has changed.

import { data } from "../context.js";
import { button, byId, fill, html, refill } from "../dom.js";
import { counted } from "../words.js";
import { drawAnew } from "./redraw.js";
import { pageOf, request, token } from "./server.js";

const jobLine = byId("job");
const AWAITED = `job/${token}`; // the one that this tab started, kept through a reload
let nextLook;

export async function startJob(path, body, method = "POST") {
  const job = await (await request(path, { method, body })).json();
  sessionStorage.setItem(AWAITED, job.id);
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

const stop = () => request("/api/job", { method: "DELETE" }).catch((error) => say(error.message, stopButton));
const stopButton = fill(button("Stop", stop), { class: "stop" }, []);
const hideButton = button("Hide", () => (jobLine.hidden = true));

const openLink = (graph) => html("a", { href: pageOf(graph) }, "Open its graph");

/** `other` names the job's graph, if that is another one of this chain. */
function showJob(job, other = "") {
  const { stage, hop, addresses, calls } = job.progress;
  const figures = [hop && `hop ${hop}`, addresses && `${counted(addresses, "address")} read`, counted(calls, "call")];
  if (job.is_running) say(`${job.title}. ${stage}: ${figures.filter(Boolean).join(", ")}.`, stopButton);
  else say(`${job.title}. ${job.result}`, other ? openLink(other) : hideButton);
}

let isLooking = false;
let wasRunning = false;
let hasFailed = false;

async function look() {
  if (isLooking) return lookIn(100);
  isLooking = true;
  try {
    await follow(await (await request("/api/status")).json());
  } catch (error) {
    if (!hasFailed) say(/** @type {Error} */ (error).message, hideButton);
    hasFailed = true;
    lookIn(1000);
  } finally {
    isLooking = false;
  }
}

async function follow({ job, graphs }) {
  const shown = graphs.find(({ name }) => name === data.graph);
  const isAwaited = job && String(job.id) === sessionStorage.getItem(AWAITED);
  const other = job?.graph !== data.graph && graphs.find(({ name }) => name === job?.graph)?.name;
  if (isAwaited && other && !sessionStorage.getItem(`${AWAITED}/${job.id}`)) {
    sessionStorage.setItem(`${AWAITED}/${job.id}`, "opened"); // once, so that the reader can go elsewhere
    return location.assign(pageOf(other));
  }
  const isAboutToChange = job?.is_running && !job.graph;
  if (shown && shown.version !== data.version && !isAboutToChange) await drawAnew();
  if (hasFailed) jobLine.hidden = true;
  if (job && (job.is_running || wasRunning || isAwaited)) showJob(job, other);
  [wasRunning, hasFailed] = [job?.is_running, false];
  if (isAwaited && !wasRunning) sessionStorage.removeItem(AWAITED);
  lookIn(isAboutToChange ? 100 : wasRunning ? 300 : 3000);
}
