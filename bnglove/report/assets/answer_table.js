// A finding's sortable table. Rows are numbered with the discoveries first.

const ROWS_AT_ONCE = 25;

class ResultsTable {
  constructor(finding, node) {
    const { columns, headings, nDiscoveries } = (this.finding = finding);
    this.part = (name) => node.querySelector(`.${name}`);
    this.rows = columns.word.map((_, row) => row);
    this.folded = columns.word.map((word) => this.fold(word));

    const cells = headings.map((heading) => {
      const title = heading.group ? [element("small", heading.group), heading.title] : heading.title;
      const button = element("button", title, { onclick: () => this.sortBy(heading) });
      heading.className = heading.format === "text" ? "text" : "number";
      heading.node = element("th", button, { scope: "col", className: heading.className });
      heading.node.dataset.column = heading.names[0];
      return heading.node;
    });
    this.part("results").tHead.rows[0].append(...cells);
    this.part("show-all").checked = nDiscoveries === 0 || finding.areNamed;
    this.part("hide-names").parentNode.hidden = !columns.is_name.includes(true);
    this.part("within-topics").parentNode.hidden = !columns.within_topics;
    this.part("controls").oninput = () => this.draw(ROWS_AT_ONCE);
    this.part("more").onclick = () => this.draw(4 * this.nShown);
    this.draw(ROWS_AT_ONCE);
  }

  fold(text) {
    return text.normalize("NFKC").toLowerCase().replaceAll("_", " ");
  }

  sortBy(heading) {
    const isRising = heading.format === "text" || ["probability", "time"].includes(heading.format);
    this.order = heading === this.sorted ? -this.order : isRising ? 1 : -1;
    this.sorted?.node.removeAttribute("aria-sort");
    this.sorted = heading;
    heading.node.setAttribute("aria-sort", this.order > 0 ? "ascending" : "descending");

    // Many words share a q-value, and their p-values tell them apart. Gaps always come last.
    const column = this.finding.columns[heading.names[0] === "q_value" ? "p_value" : heading.names[0]];
    const values = column.map((value) => (heading.format === "size" ? (value ?? Infinity) : value));
    const isGap = (value) => value === null || value === "";
    const compare = (a, b) => isGap(a) - isGap(b) || this.order * ((a > b) - (a < b));
    this.rows.sort((a, b) => compare(values[a], values[b]) || a - b);
    this.draw(this.nShown);
  }

  line(row, above) {
    const { columns, headings, nDiscoveries } = this.finding;
    const mark = columns.is_name[row] ? [element("small", "name", { className: "name" })] : [];
    const cells = headings
      .slice(1)
      .map((each) => element("td", cellOf(this.finding, each, row), { className: each.className }));
    const line = element("tr", [element("td", [linkTo(columns.word[row]), ...mark]), ...cells]);
    const leaderOf = (each) => columns.goes_with[each] || columns.word[each];
    line.classList.toggle("chance", row >= nDiscoveries);
    line.classList.toggle("follower", leaderOf(row) === leaderOf(above));
    return line;
  }

  draw(nShown) {
    const { columns, nDiscoveries } = this.finding;
    const [typed, isOn] = [this.fold(this.part("search").value.trim()), (name) => this.part(name).checked];
    const isListed = typed
      ? (row) => this.folded[row].includes(typed)
      : (row) =>
          (isOn("show-all") || row < nDiscoveries) &&
          !(isOn("hide-names") && columns.is_name[row]) &&
          !(isOn("within-topics") && !columns.within_topics[row]);
    const isExact = (row) => this.folded[row] === typed;
    const listed = this.rows.filter(isListed).sort((a, b) => isExact(b) - isExact(a));
    const lines = listed.slice(0, nShown).map((row, n) => this.line(row, listed[n - 1]));

    this.nShown = nShown;
    this.part("results").tBodies[0].replaceChildren(...lines);
    this.part("n-shown").textContent = `${grouped(lines.length)} of ${grouped(listed.length)} words.`;
    this.part("more").hidden = lines.length === listed.length;
  }
}
