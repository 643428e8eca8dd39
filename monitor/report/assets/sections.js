// Sets up the tables and charts in a part of the page. Those that they replace hand on their order and their zoom.

async function setUp(part, replaced = []) {
  const before = (section) => replaced.find((old) => old.dataset.name === section.dataset.name);
  for (const section of part.querySelectorAll("section.table")) setUpTable(section, before(section));
  await Promise.all([...part.querySelectorAll("section.chart")].map((each) => setUpChart(each, before(each))));
}
