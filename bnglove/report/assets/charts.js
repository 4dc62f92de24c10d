// Draws what `interactive.chart_data` describes.

// Strings become text nodes, so a user's words are never read as markup.
function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[children].flat());
  return made;
}

// Returns the plots. The node must be in view, since they take its width.
function drawChart(node, { title, caption, rows }, template) {
  const lines = rows.map(({ nColumns, panels }) => {
    const line = element("div", panels.map(() => element("div")), { className: "panels" });
    line.style.setProperty("--columns", nColumns);
    return line;
  });
  node.replaceChildren(element("h3", title), ...lines, element("p", caption, { className: "caption" }));
  const options = { responsive: true, displayModeBar: false };
  const plots = rows.flatMap(({ panels }, row) =>
    panels.map(({ data, layout }, column) => {
      const cell = lines[row].children[column];
      cell.style.height = `${layout.height}px`;
      return Plotly.newPlot(cell, data, { ...layout, height: null, template: { layout: template } }, options);
    }),
  );
  return Promise.all(plots);
}
