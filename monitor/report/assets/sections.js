// Sets up the tables and charts in a part of the page, and replaces them without losing the reader's place.

async function setUp(part, replaced = []) {
  const before = (section) => replaced.find((old) => old.dataset.name === section.dataset.name);
  for (const section of part.querySelectorAll("section.table")) setUpTable(section, before(section));
  await Promise.all([...part.querySelectorAll("section.chart")].map((each) => setUpChart(each, before(each))));
}

// A proxy may serve the page under a path, with or without a slash at its end.
const beside = (path) => `${location.origin}${location.pathname.replace(/\/?$/, "/")}${path}`;

// What the reader is in the middle of must not be pulled away.
let pressed = null;
addEventListener(
  "pointerdown",
  (event) => (pressed = event.button === 0 && !event.target.closest("select") ? event.target : null),
  true,
);
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => (pressed = null), true);

function reasonToHoldStill(pane) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.getRangeAt(0).intersectsNode(pane)) return "text is selected";
  if (pane.querySelector(":is(select:open)")) return "a list is open";
  if (pane.contains(pressed)) return "you hold the page";
}

// Where an element is, in terms that hold after a refresh. Gives the function that finds it again.
function placeOf(element, pane) {
  const name = element.closest("section")?.dataset.name;
  const { incident } = element.dataset;
  const within = () => [...pane.querySelectorAll("section")].find((each) => each.dataset.name === name);
  const alike = () => [...(within()?.querySelectorAll(element.tagName) ?? [])];
  const place = alike().indexOf(element);
  if (incident)
    return () =>
      alike().find((each) => each.dataset.incident === incident) ?? alike().find((each) => each.tabIndex === 0);
  return () =>
    element === pane ? pane : element.matches(".scroll") ? within()?.querySelector(".scroll") : alike()[place];
}

// On a refresh the reader keeps their focus, caret, scroll, order, search and zoom.
function replace(pane, content, isARefresh) {
  const replaced = isARefresh ? [...pane.querySelectorAll("section")] : [];
  const boxes = isARefresh ? [pane, ...pane.querySelectorAll(".scroll")] : [];
  const offsets = boxes.map((box) => [placeOf(box, pane), box.scrollLeft, box.scrollTop]);
  const focused = document.activeElement;
  const { selectionStart, selectionEnd } = focused;
  const findFocused = pane.contains(focused) && placeOf(focused, pane);
  const scrolled = scrollY;
  if (!isARefresh) pane.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
  pane.innerHTML = content;
  const drawn = setUp(pane, replaced);
  if (!isARefresh) pane.scrollTo(0, 0);
  for (const [find, left, top] of offsets) find()?.scrollTo(left, top);
  const again = findFocused && findFocused();
  if (again) again.focus({ preventScroll: true });
  if (again && again.matches("input")) again.setSelectionRange(selectionStart, selectionEnd);
  scrollTo(0, scrolled);
  return drawn;
}
