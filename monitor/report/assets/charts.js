// Draws figures. Their text was escaped for Plotly when the page was written.

const soft = "#5d687c", rule = "#e9ecf2", font = getComputedStyle(document.body).fontFamily;
const axis = { gridcolor: rule, zerolinecolor: "#ccd3df", zeroline: false, automargin: true, title: { standoff: 10 } };
Object.assign(axis, { exponentformat: "B", minexponent: 5, separatethousands: true });
const template = {
  layout: {
    font: { family: font, size: 12, color: soft },
    margin: { l: 48, r: 12, t: 12, b: 24 },
    xaxis: { ...axis, showgrid: false, ticks: "outside", tickcolor: "#ccd3df" },
    yaxis: { ...axis, ticklabelstandoff: 6 },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", tracegroupgap: 0 },
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", bordercolor: "#ccd3df", font: { family: font, color: "#1b2333" }, namelength: -1 },
    annotationdefaults: {
      xref: "paper", yref: "paper", x: 0, xanchor: "left", yanchor: "bottom", showarrow: false,
      font: { color: "#1b2333", size: 13 },
    },
    shapedefaults: { type: "line", xref: "paper", x0: 0, x1: 1, line: { color: "#d12f3f", width: 1, dash: "dot" } },
  },
};
const options = { displayModeBar: false, responsive: true, showTips: false, doubleClick: "autosize" };

async function loadLibrary() {
  const packed = atob(document.getElementById("library").textContent), bytes = new Uint8Array(packed.length);
  for (let place = 0; place < packed.length; place++) bytes[place] = packed.charCodeAt(place);
  const script = document.createElement("script");
  script.text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(script);
}

// Plotly would move a bare number into the reader's time zone.
const asDate = (time) => (time === null ? null : new Date(time).toISOString().slice(0, -1).replace("T", " "));

function draw(plot, { data, layout }, revision = "") {
  if (layout.xaxis.type === "date") data = data.map((trace) => ({ ...trace, x: trace.x.map(asDate) }));
  return Plotly.react(plot, data, { ...structuredClone(layout), template, uirevision: `of ${revision}` }, options);
}

// The reader zooms stacked panels in time alone, so each is fitted to what is left in view.
function fitHeights(plot) {
  const { autorange, range: [from, to] } = plot.layout.xaxis, changes = {};
  for (const [name, each] of Object.entries(plot.layout)) {
    if (!each?.fixedrange || each.rangemode) continue;
    const seen = plot.data
      .filter((trace) => trace.yaxis === name.replace("axis", ""))
      .flatMap(({ x, y }) => y.filter((value, place) => value !== null && from <= x[place] && x[place] <= to));
    const low = Math.min(...seen), high = Math.max(...seen), margin = (high - low) / 15;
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
async function setUpChart(section, before) {
  const [picker, reset] = ["select", ".reset"].map((part) => section.querySelector(part));
  const figures = JSON.parse(section.querySelector("script").textContent);
  if (before) section.querySelector(".plot").replaceWith(before.querySelector(".plot"));
  const plot = section.querySelector(".plot"), chosen = before?.querySelector("select")?.value;
  const zoomed = () => {
    reset.hidden = Boolean(plot.layout.xaxis.autorange);
    return fitHeights(plot);
  };
  const show = () => draw(plot, figures[picker?.selectedIndex ?? 0], picker?.value).then(zoomed);
  if (picker) {
    picker.selectedIndex = Math.max([...picker.options].findIndex((option) => option.value === chosen), 0);
    picker.onchange = show;
  }
  const upsideDown = figures[0].layout.yaxis.autorange === "reversed";
  reset.onclick = () => Plotly.relayout(plot, { "xaxis.autorange": true, "yaxis.autorange": upsideDown ? "reversed" : true });
  await show();
  for (const name of ["plotly_relayout", "plotly_click"]) plot.removeAllListeners(name);
  plot.on("plotly_relayout", (changes) => Object.keys(changes).some((key) => key[0] === "x") && zoomed());
  // Only after the click is over, or the rest of it would dismiss the dialog.
  plot.on("plotly_click", ({ points: [point] }) => setTimeout(openIncident, 0, point.customdata ?? incidentNear(plot, point)));
}
