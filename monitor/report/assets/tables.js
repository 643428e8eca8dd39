// Sorting and searching.

const collator = new Intl.Collator(undefined, { numeric: true });

function sortTable(table, column, direction) {
  const sign = direction === "ascending" ? 1 : -1, body = table.tBodies[0];
  const compare = (a, b) =>
    "order" in a.dataset ? a.dataset.order - b.dataset.order : collator.compare(a.textContent, b.textContent);
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
  for (const header of table.tHead.rows[0].cells) header.ariaSort = header.cellIndex === column ? direction : null;
}

function searchTable(section, query) {
  const words = query.toLowerCase().split(/\s+/), rows = [...section.querySelectorAll("tbody tr")];
  for (const row of rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  section.querySelector(".empty").hidden = rows.some((row) => !row.hidden);
}

// `before` is the section that this one replaces in a live view: its order and its search carry over.
function setUpTable(section, before) {
  const table = section.querySelector("table"), search = section.querySelector("input");
  if (!table) return;
  table.tHead.onclick = ({ target }) => {
    const header = target.closest("th");
    const wasAscending = header.ariaSort ? header.ariaSort === "ascending" : header.matches(".number");
    sortTable(table, header.cellIndex, wasAscending ? "descending" : "ascending");
  };
  table.tBodies[0].onclick = ({ target }) => openIncident(target.closest("tr").dataset.incident);
  table.tBodies[0].onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    event.target.click();
  };
  const sorted = before?.querySelector("th[aria-sort]");
  if (sorted) sortTable(table, sorted.cellIndex, sorted.ariaSort);
  if (search) {
    search.oninput = () => searchTable(section, search.value);
    search.value = before?.querySelector("input")?.value ?? "";
    if (search.value) search.oninput();
  }
}
