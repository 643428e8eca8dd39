// One incident, in a dialog. It has an address of its own, so that Back closes it and a link opens it.

const dialog = document.querySelector("dialog");
const part = (name) => document.getElementById(`incident-${name}`);
const rowOf = (id) => [...document.querySelectorAll("main [data-incident]")].find((row) => row.dataset.incident === id);
const linkedIncident = () => new URLSearchParams(location.hash.slice(1)).get("incident");
let onScreen = null;
let openedFromItsRow = false;

function detailsOf(id) {
  const script = rowOf(id)?.closest("section").querySelector("script.details");
  return script && JSON.parse(script.textContent).find((incident) => incident.id === id);
}

function openIncident(id) {
  if (!id || !rowOf(id)) return;
  if (!dialog.open) openedFromItsRow = document.activeElement === rowOf(id);
  history.pushState({ depth: (history.state?.depth ?? 0) + 1 }, "", `#incident=${id}`);
  showLinkedIncident();
}

function showLinkedIncident() {
  const incident = detailsOf(linkedIncident());
  if (!incident) return dialog.close();
  const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });
  onScreen = incident.id;
  part("name").textContent = incident.name;
  part("facts").replaceChildren(
    ...incident.facts.flatMap(([name, text]) => [element("dt", name), element("dd", text)]),
  );
  part("reasons-title").textContent = incident.reasons_title;
  part("reasons").replaceChildren();
  for (const [text, detector] of incident.reasons) {
    part("reasons")
      .appendChild(element("li", text))
      .append(element("small", detector && ` · ${detector}`));
  }
  part("history").hidden = !incident.history;
  part("table").hidden = !incident.table?.rows.length;
  if (incident.table) fillTable(part("table"), incident.table);
  if (!dialog.open) dialog.showModal();
  part("close").focus();
  dialog.scrollTo(0, 0);
  Plotly.purge(part("history").querySelector(".plot"));
  part("history").querySelector("h2").textContent = incident.history_title;
  if (incident.history) setUpChart(part("history"), null, [incident.history]);
}

addEventListener("popstate", showLinkedIncident);
part("close").onclick = () => dialog.close();
dialog.closedBy = "any";
dialog.onclose = () => {
  if (dialog.open) return; // the next one has opened already
  if (history.state?.depth) history.go(-history.state.depth);
  else if (linkedIncident()) history.replaceState(null, "", location.href.split("#")[0]);
  if (openedFromItsRow) rowOf(onScreen)?.focus({ preventScroll: true });
};
