// Starts the page, and keeps a live one fresh.

const main = document.querySelector("main");
const stale = document.getElementById("stale");
const REFRESH_MILLISECONDS = 5000;
let answeredAt = new Date();
let shownContent;

async function refresh() {
  const response = await fetch(beside("content"), { signal: AbortSignal.timeout(30_000) });
  const content = await response.text();
  // A proxy may answer in the monitor's place, with an error or a page to sign in.
  if (!response.ok || !content.trimStart().startsWith('<header class="top">')) throw new Error(response.statusText);
  answeredAt = new Date();
  const reason = reasonToHoldStill(main);
  main.dataset.paused = reason ? `Paused while ${reason}` : "";
  if (reason || content === shownContent) return;
  await replace(main, content, true);
  shownContent = content;
  document.body.dataset.refreshed = "";
}

await loadLibrary();
await setUp(main);
showLinkedIncident();
document.body.dataset.ready = "";
while ("live" in document.body.dataset) {
  await new Promise((wake) => setTimeout(wake, REFRESH_MILLISECONDS));
  if (document.hidden) continue;
  stale.hidden = await refresh().then(
    () => true,
    () => false,
  );
  stale.textContent = `The monitor has not answered since ${answeredAt.toLocaleTimeString()} by your clock. This is what it last showed.`;
}
