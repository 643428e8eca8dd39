// Draws figures. Their text was escaped for Plotly when the page was written.

const soft = "#5d687c";
const rule = "#e9ecf2";
const font = getComputedStyle(document.body).fontFamily;
const axis = {
  gridcolor: rule,
  zerolinecolor: "#ccd3df",
  zeroline: false,
  automargin: true,
  title: { standoff: 10 },
  exponentformat: "B",
  minexponent: 5,
};
const template = {
  layout: {
    font: { family: font, size: 12, color: soft },
    margin: { l: 48, r: 12, t: 12, b: 24 },
    xaxis: { ...axis, showgrid: false, ticks: "outside", tickcolor: "#ccd3df" },
    yaxis: { ...axis, ticklabelstandoff: 6, separatethousands: true },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", tracegroupgap: 0 },
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", bordercolor: "#ccd3df", font: { family: font, color: "#1b2333" }, namelength: -1 },
    annotationdefaults: {
      xref: "paper",
      yref: "paper",
      x: 0,
      xanchor: "left",
      yanchor: "bottom",
      showarrow: false,
      font: { color: "#1b2333", size: 13 },
    },
    shapedefaults: { type: "line", xref: "paper", x0: 0, x1: 1, line: { color: "#d12f3f", width: 1, dash: "dot" } },
  },
};
const options = { displayModeBar: false, responsive: true, showTips: false, doubleClick: "autosize" };

async function loadLibrary() {
  const packed = atob(document.getElementById("library").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let place = 0; place < packed.length; place++) bytes[place] = packed.charCodeAt(place);
  const script = document.createElement("script");
  script.text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(script);
}

// Plotly would move a bare number into the reader's time zone.
const asDate = (time) => (time === null ? null : new Date(time).toISOString().slice(0, -1).replace("T", " "));

const LETTER_PIXELS = 6; // a span is named if it has room

function shading({ name, colour, edges, names }, timePerPixel) {
  return edges.map(([from, to], place) => ({
    type: "rect",
    xref: "x",
    yref: "paper",
    x0: asDate(from),
    x1: asDate(to),
    y0: 0,
    y1: 1,
    fillcolor: colour,
    line: { width: 0 },
    layer: "below",
    name,
    legendgroup: name,
    showlegend: place === 0,
    label: {
      text: (to - from) / timePerPixel > LETTER_PIXELS * names[place].length ? names[place] : "",
      textposition: "bottom center",
      font: { size: 11 },
    },
  }));
}

const extent = (values) => [Math.min, Math.max].map((extreme) => values.reduce((a, b) => extreme(a, b), values[0]));

// A finger scrolls the page, unless the reader has asked to zoom.
const hasTouch = matchMedia("(any-pointer: coarse)").matches;

function draw(plot, { data, layout, spans = [] }, revision, canDrag) {
  const [first, last] = extent(spans.length ? data.flatMap((trace) => trace.x) : []);
  if (layout.xaxis.type === "date") data = data.map((trace) => ({ ...trace, x: trace.x.map(asDate) }));
  layout = { ...structuredClone(layout), template, uirevision: `of ${revision}`, dragmode: canDrag && "zoom" };
  layout.shapes = [
    ...spans.flatMap((each) => shading(each, (last - first) / plot.clientWidth)),
    ...(layout.shapes ?? []),
  ];
  return Plotly.react(plot, data, layout, options);
}

// Where the reader zooms in time alone, each panel is fitted to what is left in view.
function fitHeights(plot) {
  const {
    autorange,
    range: [from, to],
  } = plot.layout.xaxis;
  const changes = {};
  for (const [name, each] of Object.entries(plot.layout)) {
    if (!each?.fixedrange || each.rangemode) continue;
    const seen = plot.data
      .filter((trace) => (trace.yaxis ?? "y") === name.replace("axis", ""))
      .flatMap(({ x, y }) => y.filter((value, place) => value !== null && from <= x[place] && x[place] <= to));
    const [low, high] = extent(seen);
    const margin = (high - low) / 15;
    if (!autorange && margin > 0) changes[`${name}.range`] = [low - margin, high + margin];
    else if (!each.autorange) changes[`${name}.autorange`] = true;
  }
  if (Object.keys(changes).length) return Plotly.relayout(plot, changes);
}

// A click on an incident may land on the line beneath it.
function incidentNear(plot, { x, y, xaxis, yaxis, data }) {
  for (const trace of plot.data.filter((each) => each.customdata && each.yaxis === data.yaxis)) {
    const pixels = (at) => Math.hypot(xaxis.d2p(trace.x[at]) - xaxis.d2p(x), yaxis.d2p(trace.y[at]) - yaxis.d2p(y));
    const found = trace.customdata.find((_, at) => pixels(at) < 8);
    if (found !== undefined) return found;
  }
}

// `before` is the section that this one replaces in a live view: its choice of series and its zoom carry over.
async function setUpChart(section, before, figures = JSON.parse(section.querySelector("script").textContent)) {
  const [picker, reset, zoom] = ["select", ".reset", ".zoom"].map((part) => section.querySelector(part));
  const isZooming = () => zoom.getAttribute("aria-pressed") === "true";
  zoom.setAttribute("aria-pressed", before?.querySelector(".zoom").getAttribute("aria-pressed") ?? false);
  reset.hidden = before?.querySelector(".reset").hidden ?? true;
  if (before) section.querySelector(".plot").replaceWith(before.querySelector(".plot"));
  const plot = section.querySelector(".plot");
  const chosen = before?.querySelector("select")?.value;
  const zoomed = () => {
    reset.hidden = Boolean(
      plot.layout.xaxis.autorange && (plot.layout.yaxis.fixedrange || plot.layout.yaxis.autorange),
    );
    return fitHeights(plot);
  };
  const show = () =>
    draw(plot, figures[picker?.selectedIndex ?? 0], picker?.value, !hasTouch || isZooming()).then(zoomed);
  zoom.onclick = () => {
    zoom.setAttribute("aria-pressed", !isZooming());
    Plotly.relayout(plot, { dragmode: isZooming() && "zoom" });
  };
  if (picker) {
    picker.selectedIndex = Math.max(
      [...picker.options].findIndex((option) => option.value === chosen),
      0,
    );
    picker.onchange = show;
  }
  const upsideDown = figures[0].layout.yaxis.autorange === "reversed";
  reset.onclick = () =>
    Plotly.relayout(plot, { "xaxis.autorange": true, "yaxis.autorange": upsideDown ? "reversed" : true });
  await show();
  for (const name of ["plotly_relayout", "plotly_click"]) plot.removeAllListeners(name);
  plot.on(
    "plotly_relayout",
    (changes) => Object.keys(changes).some((key) => key[0] === "x" || key.endsWith("]")) && zoomed(),
  );
  // Only after the click is over, or the rest of it would dismiss the dialog.
  plot.on("plotly_click", ({ points: [point] }) =>
    setTimeout(openIncident, 0, point.customdata ?? incidentNear(plot, point)),
  );
}
