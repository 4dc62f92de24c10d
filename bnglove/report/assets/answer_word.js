// One word's page.

const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const mention = (word) => (pages.has(word) ? linkTo(word) : word);
const mentions = (listed) => listed.flatMap((word, n) => [n ? ", " : " ", mention(word)]);

function groupSection({ title, neighbours, contexts, passages }) {
  const section = byId("group").content.cloneNode(true);
  const part = (selector) => section.querySelector(selector);
  const telling = contexts.map(([word, here, elsewhere, isSure]) => {
    const cells = [mention(word), percent(here), percent(elsewhere)].map((each) => element("td", each));
    return element("tr", cells, { className: isSure ? "" : "chance" });
  });
  const quotes = passages.map(([before, use, after, source]) =>
    element("blockquote", [before, element("mark", use), after, element("cite", source)]),
  );
  part("h3").append(title);
  part(".contexts tbody").append(...telling);
  part(".contexts").hidden = !contexts.length;
  part(".neighbours").append(...mentions(neighbours));
  part(".neighbours").hidden = !neighbours.length;
  part(".passages").append(...quotes);
  return section;
}

// What one finding says of a word, as a paragraph.
function facts(finding, word) {
  const [row, opening] = [finding.columns.word.indexOf(word), element("b", `${finding.title}. `)];
  if (row < 0) return element("p", [opening, "Not tested, since too few units on some side use it."]);
  const said = finding.headings.slice(1).flatMap((heading) => {
    const cell = cellOf(finding, heading, row);
    return cell[0] && !heading.group ? [` ${heading.title}: `, ...cell, "."] : [];
  });
  const pValue = finding.columns.p_value?.[row] ?? null;
  if (pValue === null) return element("p", [opening, ...said]);
  const verdict = row < finding.nDiscoveries ? "A discovery" : "Not a discovery, so chance may explain it";
  return element("p", [opening, `${verdict} (p = ${FORMATS.probability(pValue)}).`, ...said]);
}

async function showWord(word) {
  const page = pages.get(word);
  const labelled = (label, parts) => (parts?.length ? [element("p", [element("b", label), ...parts])] : []);
  byId("chosen").textContent = word;
  byId("chosen-facts").replaceChildren(
    ...findings.map((finding) => facts(finding, word)),
    ...labelled("Uses in a million tokens. ", page && [page.rates]),
    ...labelled("Near it in general.", page && mentions(page.collocates)),
  );
  byId("no-page").hidden = page !== undefined;
  byId("on-contexts").hidden = !page?.groups.some((each) => each.contexts.length);
  byId("groups").replaceChildren(...(page?.groups ?? []).map(groupSection));
  byId("senses").hidden = !page?.senses;
  byId("on-senses").textContent = page?.senses?.heading ?? "";
  byId("sense-groups").replaceChildren(...(page?.senses?.groups ?? []).map(groupSection));
  for (const plot of byId("word-page").querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  const blank = { title: "", caption: "", rows: [] };
  await Promise.all([
    drawChart(byId("word-chart"), page?.chart ?? blank, TEMPLATE),
    drawChart(byId("senses-chart"), page?.senses?.chart ?? blank, TEMPLATE),
  ]);
}
