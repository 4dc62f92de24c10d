// The panel beside the map. Words reach the page only as text nodes.
const MOST_MATCHES = 8;

function made(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function row(...cells) {
  return made("tr", "", ...cells.map((children) => made("td", "", ...children)));
}

function wordButton(words, word) {
  const button = made("button", "word", words.names[word]);
  button.dataset.word = word;
  button.title = words.names[word];
  return button;
}

function showMatches(words, typed) {
  const found = words.matching(typed, MOST_MATCHES);
  const buttons = found.map((word) => wordButton(words, word));
  const message = typed && !found.length ? ["No word contains that."] : [];
  document.getElementById("matches").replaceChildren(...buttons, ...message);
  return found;
}

function showNeighbours(words, word) {
  const { isFit, isDisc } = words.data;
  const neighbours = words.neighbours(word);
  const least = neighbours.some((each) => Math.min(each.low, each.cosine) < 0) ? -1 : 0;
  const percent = (cosine) => (100 * (cosine - least)) / (1 - least);

  const rows = neighbours.map(({ word: other, cosine, low, high, distance }) => {
    if (distance !== undefined) return row([wordButton(words, other)], [distance.toFixed(2)], []);
    const [interval, estimate] = [made("div", "interval"), made("div", "estimate")];
    interval.style.left = `${percent(low)}%`;
    interval.style.width = `${percent(high) - percent(low)}%`;
    estimate.style.left = `${percent(cosine)}%`;
    const ends = isFit ? made("small", "", `${low.toFixed(2)} to ${high.toFixed(2)}`) : "";
    return row([wordButton(words, other)], [cosine.toFixed(2), ends], [made("div", "track", interval, estimate)]);
  });

  const rank = `No. ${(word + 1).toLocaleString("en")}`;
  const order = words.links.length ? "by its edges" : isFit ? "by frequency" : "in the list";
  let facts = `${rank} ${order}` + (isFit ? `, in cluster ${words.clusters[word]}` : "");
  if (isDisc) facts = `At depth ${words.depths[word].toFixed(2)}`;
  document.getElementById("neighbours").replaceChildren(...rows);
  document.getElementById("chosen").textContent = words.names[word];
  document.getElementById("chosen-facts").textContent = facts;
}
