// Draws figures. Their text was escaped for Plotly when the page was written.

const soft = "#5d687c", rule = "#e9ecf2", font = getComputedStyle(document.body).fontFamily;
const axis = { gridcolor: rule, zerolinecolor: "#ccd3df", zeroline: false, automargin: true, title: { standoff: 10 } };
const template = {
  layout: {
    font: { family: font, size: 12, color: soft },
    margin: { l: 48, r: 12, t: 12, b: 32 },
    xaxis: { ...axis, showgrid: false, ticks: "outside", tickcolor: "#ccd3df" },
    yaxis: { ...axis, exponentformat: "SI" },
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
const asDate = (time) => (time === null ? null : new Date(time).toISOString().slice(0, -1));

function draw(plot, { data, layout }, revision = "") {
  if (layout.xaxis.type === "date") data = data.map((trace) => ({ ...trace, x: trace.x.map(asDate) }));
  return Plotly.react(plot, data, { ...structuredClone(layout), template, uirevision: `of ${revision}` }, options);
}

// `before` is the section that this one replaces in a live view: its choice of series and its zoom carry over.
async function setUpChart(section, before) {
  const [picker, reset] = ["select", ".reset"].map((part) => section.querySelector(part));
  const figures = JSON.parse(section.querySelector("script").textContent);
  if (before) section.querySelector(".plot").replaceWith(before.querySelector(".plot"));
  const plot = section.querySelector(".plot"), chosen = before?.querySelector("select")?.value;
  const offerReset = () => (reset.hidden = plot.layout.xaxis.autorange !== false);
  const show = () => draw(plot, figures[picker?.selectedIndex ?? 0], picker?.value).then(offerReset);
  if (picker) {
    picker.selectedIndex = Math.max([...picker.options].findIndex((option) => option.value === chosen), 0);
    picker.onchange = show;
  }
  reset.onclick = () => Plotly.relayout(plot, { "xaxis.autorange": true, "yaxis.autorange": true });
  await show();
  for (const name of ["plotly_relayout", "plotly_click"]) plot.removeAllListeners(name);
  plot.on("plotly_relayout", offerReset);
  plot.on("plotly_click", ({ points }) => openIncident(points[0].customdata));
}
