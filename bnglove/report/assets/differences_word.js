// One word's page.

const percent = (share) => `${fixed(100 * share, share < 0.1 ? 1 : 0)}%`;
const wordCell = (word) => element("td", rowOf.get(word) in pages ? linkTo(rowOf.get(word)) : word);

function track(value, low, high) {
  const at = (cosine) => 100 * Math.max(cosine, 0);
  const interval = element("span", [], { className: "interval" });
  const estimate = element("span", [], { className: "estimate" });
  Object.assign(interval.style, { left: `${at(low)}%`, width: `${at(high) - at(low)}%` });
  estimate.style.left = `${at(value)}%`;
  return element("div", [interval, estimate], { className: "track" });
}

function groupSection(word, { name, perMillion, neighbours, contexts, passages }) {
  const section = byId("group").content.cloneNode(true);
  const fill = (selector, children) => section.querySelector(selector).append(...children);
  fill("h3", [name]);
  fill(".caption", [`${grouped(perMillion)} uses in a million tokens`]);

  const nearest = neighbours.word.map((other, n) => {
    const numbers = [neighbours.value[n], neighbours.low[n], neighbours.high[n]];
    const shown = withRange(...numbers.map((value) => fixed(value, 2)));
    return element("tr", [wordCell(other), element("td", track(...numbers)), element("td", shown)]);
  });
  const telling = contexts.word.map((other, n) => {
    const shares = [contexts.share[n], contexts.share_elsewhere[n]];
    return element("tr", [wordCell(other), ...shares.map((each) => element("td", percent(each)))]);
  });
  const quotes = passages.map(({ quotation: [before, use, after], source }) =>
    element("blockquote", [before, element("mark", use), after, element("cite", source)]),
  );
  fill(".neighbours tbody", nearest);
  fill(".contexts tbody", telling);
  fill(".passages", quotes);
  return section;
}

function drawTimeline(path, [turn, earliest, latest]) {
  const lengths = (ends) => ends.map((end, n) => end === null ? null : Math.abs(end - path.value[n]));
  const place = {
    name: "place",
    x: path.time,
    y: path.value,
    error_y: { array: lengths(path.high), arrayminus: lengths(path.low), thickness: 1.2, width: 0 },
    line: { color: BLUE },
    mode: "lines+markers",
    hovertext: path.first.map((first, n) => `${first} to ${path.last[n]}`),
    hoverinfo: "text",
  };
  const rate = {
    name: "rate",
    x: path.time,
    y: path.per_million,
    yaxis: "y2",
    line: { color: GREY, dash: "dot" },
    mode: "lines",
    hoverinfo: "y",
  };
  const upright = { yref: "paper", y0: 0, y1: 1 };
  const shapes = [
    { ...upright, x0: earliest, x1: latest, fillcolor: RED, opacity: 0.15, line: { width: 0 } },
    { ...upright, type: "line", x0: turn, x1: turn, line: { color: RED } },
  ];
  const yaxis2 = {
    title: { text: "Uses in a million tokens" },
    overlaying: "y",
    side: "right",
    rangemode: "tozero",
    tickmode: "auto",
    showgrid: false,
    zeroline: false,
    automargin: true,
  };
  const layout = layoutOf({}, { title: { text: "Place along the change" } }, { shapes, yaxis2 });
  return Plotly.newPlot("timeline", [place, rate], layout, PLOT_OPTIONS);
}

async function showWord(row) {
  const [word, page] = [columns.word[row], pages[row]];
  const number = (name) => fixed(columns[name][row], 3);
  const facts = [
    row < nDiscoveries ? "A discovery." : "Not a discovery, so chance may explain what follows.",
    `Distance ${number("distance")} (${number("low")} to ${number("high")}),`,
    `p = ${probability(columns.p_value[row])}, q = ${probability(columns.q_value[row])},`,
    `from ${grouped(columns.frequency[row])} uses.`,
    page?.turn ? `Its turning point is ${page.turn[0]} (${page.turn[1]} to ${page.turn[2]}).` : "",
  ];
  byId("chosen").textContent = word;
  byId("chosen-facts").textContent = facts.join(" ");
  byId("no-page").hidden = page !== undefined;
  byId("groups").replaceChildren(...(page?.groups ?? []).map((each) => groupSection(word, each)));
  if (byId("course")) byId("course").hidden = page === undefined;
  if (page?.path) await drawTimeline(page.path, page.turn);
}
