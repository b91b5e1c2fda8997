// Requests to the server of the live page.

import { data } from "../context.js";

export const token = new URLSearchParams(location.search).get("token") ?? "";
/** Another chain than the first is served under /chains/NAME. */
const root = location.pathname.replace(/\/$/, "");
export const pageOf = (graph, under = root) => `${under}/?${new URLSearchParams({ token, graph })}`;
export const graphPath = `/api/graphs/${encodeURIComponent(data.graph)}`;

/** @type {(path: string, options?: { method?: string, query?: any, body?: object }) => Promise<Response>} */
export async function request(path, { method = "GET", query = {}, body } = {}) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const url = `${root}${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(query)}`;
  const reply = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. Is scamgraph serve still running?");
  });
  if (reply.ok) return reply;
  const { detail } = await reply
    .json()
    .catch(() => ({ detail: `The server failed, with the status ${reply.status}.` }));
  throw new Error(detail);
}

/** An ENS name gives its address, and anything else stays as it is. */
export async function resolved(typed) {
  if (!/^[^\s/]+\.eth$/i.test(typed)) return typed;
  return (await request(`/api/names/${encodeURIComponent(typed)}`, { method: "POST" })).json();
}
