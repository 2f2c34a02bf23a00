// One case: a compact row, whose body is built when it is first opened. page_data.py describes a `row`.
const PREVIEW_CHARACTERS = 200;
const CHANGE_TAGS = { base: "del", head: "ins" };
const SIDES = [{ side: "base", label: "Base" }, { side: "head", label: "Head" }];

function badge(key) {
  const { tone, meaning } = data.legend[key];
  const node = element("span", `badge ${tone}`, key);
  node.title = meaning;
  return node;
}

function badges(keys) {
  const isImplied = (key) => data.legend[key].implied_by.some((other) => keys.includes(other));
  return keys.filter((key) => !isImplied(key)).flatMap((key) => [" ", badge(key)]);
}

// Every text of a case that a search looks into, besides its id and slices.
function textsOf(row) {
  const texts = row.facts.map((fact) => fact.text ?? fact.turns.map((turn) => turn.join(": ")).join("\n"));
  for (const repeat of row.repeats) {
    texts.push(repeat.answer?.join("") ?? "", ...repeat.verdicts.map((verdict) => verdict.reason));
  }
  for (const { sides } of [...row.graded, row.request ?? { sides: [] }]) {
    texts.push(...sides.map((pieces) => pieces?.join("") ?? ""));
  }
  texts.push(...row.criteria.map(({ name, verdicts }) => `${name} ${verdicts}`));
  texts.push(...row.labels);
  return texts;
}

// The words around the first hit of a search, or else the input and the leading reason.
function preview(row, terms) {
  const oneLine = (text) => text.slice(0, PREVIEW_CHARACTERS).replace(/\s+/g, " ");
  for (const text of terms.length ? textsOf(row) : []) {
    const hits = terms.map((term) => text.normalize().search(term)).filter((place) => place >= 0);
    if (!hits.length) continue;
    const start = Math.max(0, Math.min(...hits) - 20);
    return highlighted((start ? "… " : "") + oneLine(text.normalize().slice(start)), terms);
  }
  return oneLine(row.preview);
}

function caseRow(row, terms) {
  const summary = element("summary", "", element("span", "id", highlighted(row.id, terms)));
  summary.append(...badges(row.labels));
  summary.append(" ", element("span", "quiet slices", highlighted(row.slices.join(" · "), terms)));
  summary.append(element("span", "preview", preview(row, terms)));
  const node = element("details", "case", summary);
  node.dataset.case = row.id;
  node.ontoggle = () => fillCase(node, row, terms);
  summary.onclick = () => {
    fillCase(node, row, terms);
    const view = { ...readAddress(), case: node.open ? "" : row.id, repeat: "" };
    writeAddress({ ...view, page: byId("page").value }, { replace: true });
  };
  return node;
}

function fillCase(node, row, terms) {
  if (node.querySelector(".body")) return;
  const body = element("div", "body", facts(row, terms));
  body.append(...row.criteria.map((criterion) => criterionLine(criterion, terms)));
  const shown = row.repeats.filter((repeat) => repeat.shown);
  for (const { field, sides } of row.graded) {
    body.append(element("h3", "", "The graded field, ", element("code", "", field)));
    body.append(sideBySide(shown, (repeat, index) => [marked(sides[index], CHANGE_TAGS[repeat.side], terms)]));
  }
  body.append(element("h3", "", row.graded.length ? "The whole answers" : "Answers"));
  body.append(sideBySide(shown, (repeat) => answer([repeat], terms)));
  if (row.request) {
    body.append(element("h3", "", `Sent to the model: ${row.request.place}`));
    body.append(sideBySide(SIDES, ({ side }, index) => [marked(row.request.sides[index], CHANGE_TAGS[side], terms)]));
  }
  if (row.repeats.length > shown.length) {
    body.append(element("h3", "", "Every repeat"), ...alike(row.repeats).map((group) => repeatRow(row, group, terms)));
  }
  const link = element("a", "", "Link to this case");
  link.href = addressOf({ case: row.id });
  body.append(element("p", "permalink", link));
  node.append(body);
}

function criterionLine({ name, verdicts, labels, reason }, terms) {
  const line = element("p", "criterion", element("code", "", highlighted(name, terms)), " ", element("strong", "", verdicts));
  line.append(...badges(labels), " ", highlighted(reason, terms));
  return line;
}

function facts(row, terms) {
  const list = element("dl", "");
  for (const { label, text, turns } of row.facts) {
    const value = turns ? conversation(turns, terms) : marked([text], "", terms);
    list.append(element("dt", "", label), element("dd", "", value));
  }
  return list;
}

function conversation(turns, terms) {
  const list = element("ol", "turns");
  for (const [role, text] of turns) {
    list.append(element("li", "", element("strong", "quiet", role), marked([text], "", terms)));
  }
  return list;
}

// A column for each side, under its label.
function sideBySide(sides, contentOf) {
  const column = (side, index) => element("div", "", element("span", "quiet", side.label), ...contentOf(side, index));
  return element("div", "sides", ...sides.map(column));
}

// The repeats in groups: those of one side that gave the same answer, and got the same verdicts.
function alike(repeats) {
  const groups = new Map();
  for (const repeat of repeats) {
    const key = JSON.stringify([repeat.side, repeat.answer?.join(""), repeat.verdicts.map(({ verdict }) => verdict)]);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(repeat);
  }
  return [...groups.values()];
}

// The answer of some equal repeats, once, with each distinct reason and usage.
function answer(group, terms) {
  const [{ answer: pieces, side }] = group;
  const lines = new Map();
  for (const { criterion, verdict, reason, tone } of group.flatMap((repeat) => repeat.verdicts)) {
    const line = element("p", "verdict", element("code", "", criterion), " ", element("strong", tone, verdict));
    if (reason) line.append(" · ", highlighted(reason, terms));
    lines.set(line.textContent, line);
  }
  const nodes = pieces ? [marked(pieces, CHANGE_TAGS[side], terms)] : [];
  nodes.push(...lines.values());
  const usage = [...new Set(group.map((repeat) => repeat.usage))].filter(Boolean).join("; ");
  if (usage) nodes.push(element("p", "verdict quiet", usage));
  return nodes;
}

function repeatRow(row, group, terms) {
  const [first] = group;
  const title = group.length > 1 ? `${first.label} and ${number(group.length - 1)} more alike` : first.label;
  const summary = element("summary", "", title);
  for (const { criterion, verdict, tone } of first.verdicts) {
    summary.append(" ", element("span", `badge ${tone}`, `${criterion}: ${verdict}`));
  }
  const node = element("details", "repeat", summary, ...answer(group, terms));
  node.dataset.repeat = first.label;
  node.repeats = group.map((repeat) => repeat.label);
  node.open = !group.some((repeat) => repeat.shown) && node.querySelector("mark") !== null;
  summary.onclick = () => {
    const view = { ...readAddress(), case: row.id, repeat: node.open ? "" : first.label };
    writeAddress(view, { replace: true });
  };
  return node;
}
