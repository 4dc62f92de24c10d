// What the tables and a word's page share. A finding is one question's answer.

const byId = (id) => document.getElementById(id);
const { findings, pages: listedPages } = JSON.parse(byId("result-data").textContent);
const pages = new Map(listedPages.map((page) => [page.word, page]));
const words = [...new Set([...findings.flatMap((each) => each.columns.word), ...pages.keys()])];
const numberOf = new Map(words.map((word, number) => [word, number]));

const linkTo = (word) => element("a", word, { href: `#${numberOf.get(word)}` });
const grouped = (value) => Math.round(value).toLocaleString("en");

// JSON has no infinity, so a ratio's is null.
const FORMATS = {
  fixed: (value) => (value === null ? "" : value.toFixed(2).replace("-", "−")),
  size: (value) => (value === null ? "∞" : value >= 10 ? grouped(value) : String(+value.toPrecision(2))),
  count: grouped,
  probability: (value) => (value === null ? "" : value < 0.001 ? value.toExponential(0) : value.toPrecision(2)),
  time: (value) => String(value ?? ""),
  text: (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : String(value ?? "")),
};

// Returns a value, and after it any interval.
function cellOf({ columns }, { names, format }, row) {
  const [value, low, high] = names.map((name) => FORMATS[format](columns[name][row]));
  return value && low ? [value, " ", element("small", `(${low} to ${high})`)] : [value];
}
