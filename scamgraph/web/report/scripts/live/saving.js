// Files that the server makes: the evidence, the graph and the report.

import { controls, data, views } from "../context.js";
import { html, muted, part, saveFile } from "../dom.js";
import { action, choice, form } from "./forms.js";
import { graphPath, request } from "./server.js";

const FORMATS = { csv: "CSV", parquet: "Parquet", graphml: "GraphML, for Gephi", edgelist: "Edge list" };

async function download(name, path, query = {}) {
  saveFile(name, await (await request(graphPath + path, { query })).blob());
}

export const evidenceButton = (subject, text = "Save the evidence") =>
  action(text, () => download(`evidence-${subject}.zip`, "/evidence", { subject }));

controls.service = ({ kind, owner }) => kind !== "innocent" && evidenceButton(owner);

controls.freeze = ({ issuer }) => evidenceButton(issuer, `Save the freeze request to ${issuer}`);
controls.funder = (exchange) => evidenceButton(exchange, "Save a letter to it");
controls.saveVictims = () =>
  action("Save the victims as CSV", () => download(`${data.graph}-victims.csv`, "/victims.csv"));

views.export = () => ({
  title: "Export",
  content: [
    part(
      "The report",
      muted("This page as one file, which works offline."),
      html(
        "p",
        { class: "choices" },
        action("Save the report", () => download(`${data.graph}.html`, "/report")),
      ),
    ),
    part(
      "The graph",
      muted(
        "Its addresses, transfers and manifest, as one zip. Nothing is fetched, so it has no features for detection.",
      ),
      form(
        "Save the graph",
        ({ format }) => download(`${data.graph}-${format}.zip`, "/export", { format }),
        choice("Format", { name: "format" }, FORMATS),
      ),
    ),
  ],
});
