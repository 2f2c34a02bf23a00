// Users' text as nodes: with its changes marked, search terms highlighted, and long stretches folded.
const FOLD_CONTEXT = { characters: 240, lines: 3 };
const SHORTEST_FOLD = { characters: 300, lines: 8 };

// Strings among the children become text nodes, so nothing in a case is ever read as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const number = (value) => value.toLocaleString("en");

// A pattern for each word of a search, or for each phrase in quotes. A keyboard and a model seldom agree on
// the shape of an apostrophe, and a line that is copied from the page may have been wrapped.
function searchTerms(search) {
  const terms = search.normalize().replace(/[“”]/g, '"').match(/"[^"]+"|[^\s"]+/g) ?? [];
  const literal = (term) => term.replaceAll('"', "").replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const lenient = (source) => source.replace(/['‘’ʼ]/g, "['‘’ʼ]").replace(/\s+/g, "\\s+");
  return terms.map((term) => new RegExp(lenient(literal(term)), "iu"));
}

function highlighted(text, terms) {
  if (!terms.length) return text;
  const anyTerm = new RegExp(`(${terms.map((term) => term.source).join("|")})`, "iu");
  const nodes = document.createDocumentFragment();
  text.normalize().split(anyTerm).forEach((part, index) => {
    nodes.append(index % 2 ? element("mark", "", part) : part);
  });
  return nodes;
}

// The start of a text, or with `fromEnd` its end: a few lines, cut between words where there are any.
function context(text, fromEnd) {
  const { characters, lines } = FOLD_CONTEXT;
  if (fromEnd) {
    const end = text.slice(-characters).replace(/^\S{0,20}\s|^\p{Cs}/u, "");
    return end.split("\n").slice(-lines).join("\n");
  }
  const start = text.slice(0, characters).replace(/\s\S{0,20}$|\p{Cs}$/u, "");
  return start.split("\n").slice(0, lines).join("\n");
}

// The text with its middle behind a button, unless that is short or holds what is searched for.
function folded(text, terms, keepStart, keepEnd) {
  const start = keepStart ? context(text, false) : "";
  const end = keepEnd ? context(text, true) : "";
  const middle = text.slice(start.length, text.length - end.length);
  const lines = middle.split("\n").length - 1;
  const isShort = middle.length < SHORTEST_FOLD.characters && lines < SHORTEST_FOLD.lines;
  if (isShort || terms.some((term) => term.test(text.normalize()))) return [highlighted(text, terms)];
  const size = lines > 1 ? `${number(lines)} more lines` : `${number(middle.length)} more characters`;
  const button = element("button", "unfold", `Show ${size}`);
  const fold = element("span", lines > 1 ? "fold own-line" : "fold", button);
  button.onclick = () => {
    fold.className = "";
    fold.tabIndex = -1;
    fold.replaceChildren(middle);
    fold.focus({ preventScroll: true });
  };
  return [start, fold, end];
}

// A change, in which the white space at either end gets a sign for each of its characters.
function withVisibleEnds(piece, terms) {
  const start = piece.length - piece.trimStart().length;
  const end = Math.max(start, piece.trimEnd().length);
  const signs = (spaces) => [...spaces].map((space) => element("span", space === "\n" ? "line-break" : "space", space));
  return [...signs(piece.slice(0, start)), highlighted(piece.slice(start, end), terms), ...signs(piece.slice(end))];
}

// `pieces` are by turns unchanged and changed, and the changed ones are set in `tag`.
function marked(pieces, tag, terms) {
  const block = element("pre", "");
  pieces.forEach((piece, index) => {
    if (index % 2 === 0) {
      const keepStart = index > 0 || pieces.length === 1;
      block.append(...folded(piece, terms, keepStart, index < pieces.length - 1));
    } else if (piece) {
      block.append(element(tag, "", ...withVisibleEnds(piece, terms)));
    }
  });
  if (!pieces.join("").trim()) block.classList.add("blank");
  return block;
}
