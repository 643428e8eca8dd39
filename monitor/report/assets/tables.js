// The one table: sorting by value, searching, and moving by keyboard.

const collator = new Intl.Collator(undefined, { numeric: true });
const textOf = (cell) => [...cell.childNodes].map((node) => node.textContent).join(" ");
const NUMBER = /^[-+]?(\d[\d,]*\.?\d*(e[-+]?\d+)?%?|inf)$/;

// What a column's cells sort by: numbers if all of them are, and else words. An empty cell has no value.
function valuesOf(cells) {
  const texts = cells.map((cell) => cell.dataset.order ?? textOf(cell).trim());
  const areNumbers = texts.every((text) => !text || NUMBER.test(text));
  const asNumber = (text) => parseFloat(text.replaceAll(",", "").replace("inf", "Infinity"));
  return texts.map((text) => (!text ? null : areNumbers ? asNumber(text) : text));
}

function sorted(rows, header) {
  if (!header) return rows;
  const values = valuesOf(rows.map((row) => row.cells[header.cellIndex]));
  const sign = header.getAttribute("aria-sort") === "ascending" ? 1 : -1;
  const compare = (a, b) => {
    if (a === null || b === null) return (a === null) - (b === null);
    return sign * (typeof a === "number" ? (a > b) - (a < b) : collator.compare(a, b));
  };
  return [...rows.keys()].sort((a, b) => compare(values[a], values[b])).map((place) => rows[place]);
}

// Lower case and without punctuation at their ends. 13,887.90 is the same word as 13887.9.
function wordsOf(text) {
  const words = text
    .toLowerCase()
    .split(/\s+/)
    .map((word) => word.replace(/^[("“]+|[)"”.,;:]+$/g, ""));
  const plain = (word) =>
    word
      .replaceAll(",", "")
      .replace(/(\.\d*?)0+$/, "$1")
      .replace(/\.$/, "");
  return words.filter(Boolean).map((word) => (/^-?\d[\d,]*(\.\d+)?$/.test(word) ? plain(word) : word));
}

const wordsOfRows = new WeakMap();

// Each row that has every word whole, and each other that has them as parts.
function matching(rows, query) {
  const wanted = wordsOf(query);
  const exact = [];
  const partly = [];
  for (const row of rows) {
    if (!wordsOfRows.has(row)) {
      const words = wordsOf([...[...row.cells].map(textOf), row.dataset.terms ?? ""].join(" "));
      wordsOfRows.set(row, new Set([...words, ...words.flatMap((word) => word.split(/[=#"]/))]));
    }
    const words = wordsOfRows.get(row);
    if (wanted.every((word) => words.has(word))) exact.push(row);
    else if (wanted.every((word) => [...words].some((own) => own.includes(word)))) partly.push(row);
  }
  return { exact, partly };
}

// Of many things only one is a stop for the tab key, and the arrow keys move among them.
function makeTabStop(items, chosen = items[0]) {
  for (const item of items) item.tabIndex = item === chosen ? 0 : -1;
}

function moveByKey(event, items, back, forward) {
  const at = items.indexOf(event.target);
  const to = { [back]: at - 1, [forward]: at + 1, Home: 0, End: items.length - 1 }[event.key];
  if (to === undefined || at < 0) return;
  event.preventDefault();
  items[to]?.focus();
}

// `before` is the section that this one replaces in a live view: its order and its search carry over.
function setUpTable(section, before) {
  const [table, search, count, more] = ["table", "input", ".count", ".partly"].map((each) =>
    section.querySelector(each),
  );
  if (!table) return;
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headers = [...table.tHead.rows[0].cells];
  const buttons = headers.map((header) => header.firstChild);
  const opening = () => [...body.querySelectorAll("[data-incident]:not([hidden])")];

  const arrange = () => {
    let shown = sorted(rows, table.querySelector("[aria-sort]"));
    if (search) {
      const { exact, partly } = matching(shown, search.value);
      const showsPartly = !exact.length || "open" in more.dataset;
      shown = showsPartly ? [...exact, ...partly] : exact;
      more.hidden = showsPartly || !partly.length;
      more.textContent = `Show ${partly.length.toLocaleString("en")} that match in part`;
      const found = `${shown.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")} match`;
      count.textContent = search.value.trim() ? found : "";
    }
    const visible = new Set(shown);
    for (const row of rows) row.hidden = !visible.has(row);
    body.prepend(...shown);
    makeTabStop(opening());
  };
  const sortBy = (chosen, direction) => {
    for (const header of headers) header.removeAttribute("aria-sort");
    chosen?.setAttribute("aria-sort", direction);
  };

  table.tHead.onclick = ({ target }) => {
    const header = target.closest("th");
    if (!header) return;
    const was = header.getAttribute("aria-sort") ?? (header.matches(".number") ? "ascending" : "descending");
    sortBy(header, was === "ascending" ? "descending" : "ascending");
    arrange();
    table.parentElement.scrollTop = 0;
  };
  table.tHead.onkeydown = (event) => moveByKey(event, buttons, "ArrowLeft", "ArrowRight");
  body.onclick = ({ target }) => {
    const row = target.closest("[data-incident]");
    const selection = getSelection();
    if (row && !(`${selection}` && row.contains(selection.anchorNode))) openIncident(row.dataset.incident);
  };
  body.onkeydown = (event) => {
    moveByKey(event, opening(), "ArrowUp", "ArrowDown");
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    openIncident(event.target.dataset.incident);
  };
  for (const button of buttons) button.onfocus = () => makeTabStop(buttons, button);
  for (const row of opening()) {
    row.onfocus = () => makeTabStop(opening(), row);
    for (const cell of row.querySelectorAll(".number")) cell.dataset.header = headers[cell.cellIndex].textContent;
  }
  makeTabStop(buttons);

  const wasSorted = before?.querySelector("[aria-sort]");
  if (wasSorted)
    sortBy(
      headers.find((each) => each.textContent === wasSorted.textContent),
      wasSorted.getAttribute("aria-sort"),
    );
  if (search) {
    search.value = before?.querySelector("input")?.value ?? "";
    more.toggleAttribute("data-open", Boolean(before?.querySelector("[data-open]")));
    search.oninput = () => {
      more.removeAttribute("data-open");
      arrange();
    };
    more.onclick = () => {
      more.toggleAttribute("data-open", true);
      arrange();
      search.focus();
    };
  }
  arrange();
}

// For a table that comes as data.
function fillTable(section, { title, headers, rows, marked, opens, caption }) {
  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };
  const header = ([name, style]) => element("th", { className: style }, element("button", {}, name));
  const row = (texts, place) => {
    const cells = texts.map((text, column) => element("td", { className: headers[column][1] }, text));
    const made = element("tr", { className: place === marked ? "marked" : "" }, ...cells);
    if (opens) made.dataset.incident = opens[place];
    return made;
  };
  section.querySelector("h2").textContent = title;
  section.querySelector(".caption").textContent = caption;
  section.querySelector("thead").replaceChildren(element("tr", {}, ...headers.map(header)));
  section.querySelector("tbody").replaceChildren(...rows.map(row));
  setUpTable(section);
}
