// The way between the findings and the words' pages.

let shown = findings[0];

async function showFinding() {
  findings.forEach((finding, n) => {
    finding.node.hidden = finding !== shown;
    document.querySelectorAll("nav a")[n].toggleAttribute("aria-current", finding === shown);
  });
  const node = shown.node.querySelector(".chart");
  if (node.hasChildNodes()) return;
  for (const plot of await drawChart(node, shown.chart, TEMPLATE)) {
    plot.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (numberOf.has(customdata)) location.hash = numberOf.get(customdata);
    });
  }
}

async function route() {
  const place = location.hash.slice(1);
  const word = /^\d+$/.test(place) ? words[place] : undefined;
  byId("overview").hidden = word !== undefined;
  byId("word-page").hidden = word === undefined;
  if (word === undefined) {
    shown = findings.find((each) => each.key === place) ?? findings[0];
    byId("back").href = `#${shown.key}`;
    await showFinding();
  } else {
    scrollTo(0, 0);
    await showWord(word);
  }
  document.body.dataset.ready = "true";
}

findings.forEach((finding, n) => {
  finding.node = document.querySelectorAll(".finding")[n];
  new ResultsTable(finding, finding.node);
});
addEventListener("hashchange", route);
route();
