const byId = (id) => document.getElementById(id);

async function explore(words, background) {
  const { isDisc } = words.data;
  const map = new (isDisc ? Disc : WordMap)(byId("map"), background, words);

  async function choose(word, shouldTravel) {
    const neighbours = words.neighbours(word).map((each) => each.word);
    showNeighbours(words, word);
    await map.mark([word, ...neighbours]);
    if (shouldTravel) await map.viewAround(word, neighbours);
  }

  async function showAll(cluster) {
    await map.mark([], cluster);
    await map.viewAll();
  }

  await map.open((word) => choose(word, isDisc));
  await map.draw();
  showNeighbours(words, words.data.firstShown);

  if (isDisc) byId("spread").onchange = (event) => map.setSpread(event.target.checked);
  byId("zoom-in").onclick = () => map.zoom(2);
  byId("zoom-out").onclick = () => map.zoom(0.5);
  byId("reset").onclick = () => showAll(null);
  byId("search").oninput = (event) => showMatches(words, event.target.value);
  byId("search").onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return; // Enter also ends an IME's input
    const [best] = showMatches(words, event.target.value);
    if (best !== undefined) choose(best, true);
  };
  document.body.onclick = (event) => {
    const { word, cluster } = event.target.closest("button")?.dataset ?? {};
    if (word === undefined && cluster === undefined) return;
    byId("explorer").scrollIntoView({ behavior: "smooth", block: "nearest" });
    if (word === undefined) showAll(Number(cluster));
    else choose(Number(word), true);
  };
}

async function start() {
  const { map, ...figures } = JSON.parse(byId("figure-data").textContent);
  if (map) await explore(new Words(JSON.parse(byId("word-data").textContent)), map);
  for (const [id, { data, layout }] of Object.entries(figures)) {
    await Plotly.newPlot(id, data, layout, { responsive: true, displayModeBar: false });
  }
  document.body.dataset.ready = "true";
}

start();
