// One incident: its reasons, and the history of what it is about.

const dialog = document.querySelector("dialog");
const part = (name) => document.getElementById(`incident-${name}`);

function openIncident(place) {
  const incident = place !== undefined && JSON.parse(document.getElementById("incidents").textContent)[place];
  if (!incident) return;
  part("name").textContent = incident.name;
  part("facts").textContent = incident.facts;
  part("history-title").textContent = incident.history_title;
  part("reasons").replaceChildren();
  for (const reason of incident.reasons) {
    const row = part("reasons").insertRow();
    reason.forEach((text, column) => {
      Object.assign(row.insertCell(), { textContent: text, className: column === 1 || column === 2 ? "number" : "" });
    });
  }
  dialog.showModal();
  Plotly.purge(part("history"));
  if (incident.history) draw(part("history"), incident.history);
}

part("close").onclick = () => dialog.close();
dialog.closedBy = "any";
