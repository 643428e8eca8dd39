// Starts the page, and keeps a live one fresh.

const main = document.querySelector("main"), REFRESH_MILLISECONDS = 5000;

async function refresh() {
  const response = await fetch("content", { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(response.statusText);
  const content = await response.text();
  // What the reader is in the middle of must not be pulled away.
  if (dialog.open || main.matches(":active") || main.querySelector(":is(select:open)") || `${getSelection()}`) return;
  const replaced = [...main.querySelectorAll("section")], scrolled = scrollY;
  const offsets = [...main.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]);
  const searching = document.activeElement.matches("input");
  main.innerHTML = content;
  const drawn = setUp(main, replaced);
  main.querySelectorAll(".scroll").forEach((box, place) => box.scrollTo(...(offsets[place] ?? [0, 0])));
  if (searching) main.querySelector("input")?.focus({ preventScroll: true });
  scrollTo(0, scrolled);
  await drawn;
}

await loadLibrary();
await setUp(main);
document.body.dataset.ready = "";
while ("live" in document.body.dataset) {
  await new Promise((wake) => setTimeout(wake, REFRESH_MILLISECONDS));
  if (!document.hidden) document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
}
