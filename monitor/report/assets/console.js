// The console. The server writes its two pages; this fetches them, and sends verdicts.

const REFRESH_MILLISECONDS = 3000;
const TYPING_MILLISECONDS = 200;
const NOTICE_MILLISECONDS = 8000;
const PAGE_ROWS = 100;
const MAX_ROWS = 1000;
const byId = (id) => document.getElementById(id);
const [queue, filters, verdictForm, signInForm] = ["queue", "filters", "verdict", "sign-in"].map(byId);
const main = document.querySelector("main");
const dialog = document.querySelector("dialog");
const rows = () => [...queue.querySelectorAll("[data-incident]")];

let limit = PAGE_ROWS;
let chosen = null; // the incident that was asked for
let onScreen = null; // the one that the page shows: only that can get a verdict
let isSending = false;
const notes = new Map(); // not yet sent, by incident

// The token goes in a header and never in a cookie, so no other site can make a request with it.
async function ask(path, body) {
  const response = await fetch(beside(path), {
    headers: { Authorization: `Bearer ${sessionStorage.token}`, "Content-Type": "application/json" },
    signal: AbortSignal.timeout(70_000),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  if (response.status === 401) signIn({ wasRefused: true });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response.text();
}

function signIn({ wasRefused = false } = {}) {
  byId("refused").hidden = !wasRefused;
  if (dialog.open) return;
  signInForm.elements.by.value = localStorage.analyst ?? "";
  signInForm.elements.token.value = wasRefused ? "" : (sessionStorage.token ?? "");
  dialog.showModal();
}

signInForm.onsubmit = (event) => {
  event.preventDefault();
  localStorage.analyst = signInForm.elements.by.value.trim();
  sessionStorage.token = signInForm.elements.token.value.trim();
  dialog.close();
  refresh();
};

// Loads a pane. Of several loads at once the last counts, and one that brings nothing new leaves the page alone.
function loaderOf(pane) {
  let latest = 0;
  let before = { path: null, content: null };
  return async (path) => {
    const number = ++latest;
    const content = await ask(path);
    if (number !== latest) return false;
    const isTheSame = path === before.path;
    const reason = isTheSame && !isSending && reasonToHoldStill(pane);
    pane.dataset.paused = content !== before.content && reason ? `Paused while ${reason}` : "";
    if (isTheSame && (content === before.content || reason)) return true;
    before = { path, content };
    await replace(pane, content, isTheSame);
    return number === latest;
  };
}

const [loadQueue, loadIncident] = [queue, main].map(loaderOf);

async function showQueue() {
  const query = new URLSearchParams([...new FormData(filters), ["limit", limit]]);
  await loadQueue(`console/queue?${query}`);
  byId("more").hidden = rows().length < limit || limit >= MAX_ROWS;
  markChosen();
}

async function showIncident() {
  const incident = chosen;
  if (!incident || !(await loadIncident(`console/incidents/${encodeURIComponent(incident)}`))) return;
  if (onScreen !== incident) verdictForm.elements.note.value = notes.get(incident) ?? "";
  onScreen = incident;
  verdictForm.hidden = false;
}

function markChosen() {
  for (const row of rows()) row.ariaCurrent = row.dataset.incident === chosen ? "true" : null;
}

async function openIncident(incident) {
  if (incident === undefined) return;
  chosen = incident;
  history.replaceState(null, "", `#incident=${incident}`);
  markChosen();
  await showIncident().catch((error) => say(error.message, { hasFailed: true }));
}

function move(step) {
  const all = rows();
  const at = all.findIndex((row) => row.dataset.incident === chosen);
  const row = all[at < 0 ? 0 : at + step];
  row?.focus();
  row?.click();
}

async function giveVerdict(button) {
  const incident = onScreen;
  if (!incident || incident !== chosen || isSending) return;
  const title = main.querySelector("h1").textContent;
  const order = rows().map((row) => row.dataset.incident);
  const at = order.indexOf(incident);
  const given = { verdict: button.value, note: verdictForm.elements.note.value, by: localStorage.analyst };
  isSending = true;
  say("Sending the verdict…", { lasts: true });
  try {
    await ask(`v1/incidents/${incident}/verdict`, given);
  } catch (error) {
    isSending = false;
    return say(`The verdict may not have been kept: ${error.message}`, { hasFailed: true, lasts: true });
  }
  notes.delete(incident);
  if (onScreen === incident) verdictForm.elements.note.value = "";
  say(`${title}: ${button.firstChild.textContent.trim().toLowerCase()}.`, { incident });
  const following = at >= 0 && chosen === incident && (order[at + 1] ?? order[at - 1]);
  if (following) await openIncident(following);
  await refresh();
  isSending = false;
  if (following)
    rows()
      .find((row) => row.ariaCurrent)
      ?.focus();
}

let saidTimer;
function say(text, { incident, hasFailed = false, lasts = false } = {}) {
  const said = byId("said");
  said.className = hasFailed ? "failed" : "";
  said.textContent = text;
  if (incident) {
    const onclick = () => openIncident(incident);
    said.append(Object.assign(document.createElement("button"), { textContent: "Go back", onclick }));
  }
  clearTimeout(saidTimer);
  if (!lasts) saidTimer = setTimeout(() => said.replaceChildren(), NOTICE_MILLISECONDS);
}

async function refresh() {
  byId("analyst").textContent = localStorage.analyst || "Sign in";
  if (dialog.open || !sessionStorage.token) return;
  const stale = byId("stale");
  try {
    await showQueue();
    stale.hidden = true;
  } catch (error) {
    const why = error.name === "Error" ? error.message : "the monitor does not answer";
    stale.textContent = `This is not up to date: ${why}.`;
    stale.hidden = dialog.open;
  }
  if (onScreen === chosen) await showIncident().catch(() => {}); // it may have left the queue, and stays as it was
}

let typingTimer;
filters.oninput = () => {
  limit = PAGE_ROWS;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(refresh, TYPING_MILLISECONDS);
};
filters.onsubmit = async (event) => {
  event.preventDefault();
  await refresh();
  rows()[0]?.focus();
  rows()[0]?.click();
};
byId("more").onclick = () => {
  limit += PAGE_ROWS;
  refresh();
};
byId("analyst").onclick = () => signIn();
verdictForm.oninput = () => notes.set(onScreen, verdictForm.elements.note.value);
verdictForm.onsubmit = (event) => {
  event.preventDefault();
  document.activeElement.blur(); // the note is done, and a key can now give the verdict
};
const verdictButton = (verdict) => verdictForm.querySelector(`[value=${verdict}]`);
for (const button of verdictForm.querySelectorAll("button")) button.onclick = () => giveVerdict(button);

const SHORTCUTS = {
  j: () => move(1),
  k: () => move(-1),
  "/": () => filters.elements.search.select(),
  n: () => verdictForm.elements.note.focus(),
  f: (event) => event.repeat || verdictButton("fraud").click(),
  g: (event) => event.repeat || verdictButton("genuine").click(),
};
document.onkeydown = (event) => {
  if (dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target.matches("input, select");
  const arrow = !main.contains(event.target) && { ArrowDown: "j", ArrowUp: "k" }[event.key];
  const action = isTyping ? event.key === "Escape" && (() => event.target.blur()) : SHORTCUTS[arrow || event.key];
  if (!action) return;
  event.preventDefault();
  action(event);
};

// A link may carry the token, which is taken out of the address at once, or name an incident.
const link = new URLSearchParams(location.hash.slice(1));
if (link.has("token")) {
  sessionStorage.token = link.get("token");
  history.replaceState(null, "", location.pathname);
}
await loadLibrary();
if (!sessionStorage.token || !localStorage.analyst) signIn();
document.body.dataset.ready = "";
let linked = link.get("incident");
while (true) {
  if (!document.hidden) await refresh();
  if (linked && queue.hasChildNodes()) {
    openIncident(linked);
    linked = null;
  }
  await new Promise((wake) => setTimeout(wake, linked ? TYPING_MILLISECONDS : REFRESH_MILLISECONDS));
}
