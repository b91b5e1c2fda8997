// The script of the live page.

import { data } from "../context.js";
import { start } from "../page.js";
import { lookIn } from "./jobs.js";
import { pageOf } from "./server.js";
import { liveSource } from "./source.js";
import "./casework.js";
import "./links.js";
import "./losses.js";
import "./steer.js";

// The page keeps its graph, whichever is the latest by the time it is loaded again.
if (data.graph) history.replaceState(history.state, "", pageOf(data.graph) + location.hash);
start(liveSource);
lookIn(0);
