// The script of a report's file.

import { start } from "../page.js";
import { fileSource } from "./source.js";

start(fileSource);
