// The side panel. What it shows is named by the URL's fragment, so Back and a reload work.

const panel = byId("panel");

/** Each takes the rest of a fragment such as #box/0/2-relay, and gives what the panel shows. */
const views = { box: boxView, outcome: outcomeView, search: searchView };

const linkTo = (...words) => `#${words.map(encodeURIComponent).join("/")}`;

function chooseView(fragment) {
  const id = fragment.toLowerCase();
  if (/^0x[0-9a-f]{40}$/.test(id)) return () => addressView(id);
  if (/^0x[0-9a-f]{64}$/.test(id)) return () => transactionView(id);
  if (id.startsWith("0x")) return () => searchView(decodeURIComponent(id));
  const [name, ...rest] = fragment.split("/");
  return Object.hasOwn(views, name) && (() => views[name](...rest.map(decodeURIComponent)));
}

const controlsOf = (node) => [...node.querySelectorAll("a, button, summary, input, select")];
const topOf = (control) => control?.closest("main *")?.getBoundingClientRect().top;
let findOpener = null; // gives the control that had the keyboard before the panel opened
let latest = null; // the view that was last asked for
let drawn = null; // the fragment whose view stands whole in the panel

/** Notes the reader's place in this entry of the browser's history. */
function keepPlace() {
  if (drawn !== location.hash) return;
  const focus = controlsOf(panel).indexOf(document.activeElement);
  history.replaceState({ kept, scroll: panel.scrollTop, focus, top: topOf(document.activeElement) }, "");
}

async function followLink({ takesFocus = true } = {}) {
  const fragment = location.hash;
  const view = (latest = chooseView(fragment.slice(1)));
  const { scroll = 0, focus = -1 } = history.state ?? {};
  drawn = null;
  if (!view) return leavePanel(byId(fragment.slice(1)));
  if (panel.hidden) findOpener = noteControl(fragment);
  panel.setAttribute("aria-busy", true);
  const shown = await (async () => view())().catch((error) => ({ title: "Cannot show this", content: failure(error) }));
  if (view !== latest) return;
  drawPanel(shown);
  await allLoaded(panel);
  if (view !== latest) return;
  panel.scrollTop = scroll;
  if (takesFocus) [panel, controlsOf(panel)[focus]].forEach((own) => own?.focus({ preventScroll: true }));
  panel.setAttribute("aria-busy", false);
  drawn = fragment;
}

function drawPanel({ kicker, title, subject, content }) {
  refill(
    panel,
    html("div", { class: "tools" }, button("Print", () => print()), button("Close", closePanel)),
    kicker && html("p", { class: "kicker" }, kicker),
    html("h2", {}, title),
    subject && html("p", { class: "hex subject" }, subject),
    content,
  );
  holdStill(document.activeElement, () => (panel.hidden = false));
}

/** The page is laid out anew beside the panel. That must not carry off what the reader is at. */
function holdStill(control, change, top = topOf(control)) {
  change();
  if (control && top > 0 && top < innerHeight) scrollBy(0, topOf(control) - top);
}

/** `target` is the part of the page that the fragment names, if it names one. */
function leavePanel(target) {
  const wasOpen = !panel.hidden;
  if (wasOpen) holdStill(findOpener(), () => (panel.hidden = true), history.state?.top);
  drawn = location.hash;
  if (target) {
    for (let fold = target; (fold = fold?.closest("details")); fold = fold.parentElement) fold.open = true;
    target.scrollIntoView();
  } else if (wasOpen) findOpener()?.focus({ preventScroll: true });
}

/**
 * Gives a function that finds the control that has the keyboard now, even if that was drawn anew.
 * With no such control, as after a reload, it finds a link to `fragment`.
 */
function noteControl(fragment) {
  const control = document.activeElement === document.body ? null : document.activeElement;
  const [href, section] = [control ? control.getAttribute("href") : fragment, control?.closest("main section[id]")?.id];
  const successor = () =>
    controlsOf(byId(section) ?? document.querySelector("main")).find((own) => href && own.getAttribute("href") === href);
  return () => (control?.isConnected ? control : successor());
}

/** Gives a function that puts the keyboard back where it is now. */
function noteFocus() {
  const find = noteControl();
  return () => find()?.focus({ preventScroll: true });
}

function closePanel() {
  if (panel.hidden) return;
  keepPlace();
  history.pushState({ kept }, "", location.href.split("#")[0]);
  followLink();
}

function setUpPanel() {
  addEventListener("hashchange", () => followLink());
  addEventListener("keydown", (event) => event.key === "Escape" && closePanel());
  addEventListener("click", keepPlace, { capture: true });
  addEventListener("beforeunload", keepPlace);
  panel.addEventListener("scrollend", keepPlace);
}
