"use strict";
// Only one page of cases is in the document at a time, which keeps 10,000 of them quick to filter.
const PAGE = 50;
const MOST_COMPARISONS = 1e6;
const byId = (id) => document.getElementById(id);
const { cases, holdout } = JSON.parse(byId("data").textContent);
let matches = [];

// Strings among the children become text nodes, so nothing in a case is ever read as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  children.forEach((child) => node.append(child));
  return node;
}

// Which words of each side are outside their longest common subsequence.
function differing(old, now) {
  const changed = [old.map(() => true), now.map(() => true)];
  const keep = (i, j) => (changed[0][i] = changed[1][j] = false);
  let start = 0, m = old.length, n = now.length;
  for (; start < m && start < n && old[start] === now[start]; start++) keep(start, start);
  while (m > start && n > start && old[m - 1] === now[n - 1]) keep(--m, --n);
  [m, n] = [m - start, n - start];
  if (m * n > MOST_COMPARISONS) return changed;
  const same = (i, j) => old[start + i] === now[start + j];
  const longest = Array.from({ length: m + 1 }, () => new Uint16Array(n + 1));
  for (let i = m - 1; i >= 0; i--)
    for (let j = n - 1; j >= 0; j--)
      longest[i][j] = same(i, j) ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
  for (let i = 0, j = 0; i < m && j < n; )
    if (same(i, j)) keep(start + i++, start + j++);
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  return changed;
}

function sideBySide(outputs) {
  const words = outputs.map((text) => text?.match(/[\p{L}\p{N}\p{M}]+|\s+|./gsu) ?? []);
  const changed = outputs.includes(null) ? [[], []] : differing(...words);
  const sides = element("div", "sides");
  ["Base", "Head"].forEach((name, side) => {
    if (outputs[side] === null) return;
    const mark = (word, at) => {
      const joinsChanges = word === " " && changed[side][at - 1] && changed[side][at + 1];
      return changed[side][at] || joinsChanges ? element(side ? "ins" : "del", "", word) : word;
    };
    sides.append(element("div", "", element("span", "quiet", name), element("pre", "", ...words[side].map(mark))));
  });
  return sides;
}

function outcomesOf(row, criterion) {
  const judged = row.criteria.filter(({ name }) => !criterion || name === criterion);
  const outcomes = new Set(judged.flatMap(({ outcomes }) => outcomes));
  if (row.outputs[0] !== null && row.outputs[0] !== row.outputs[1]) outcomes.add("output differs");
  return [...outcomes, ...row.tags];
}

function card(row) {
  const badges = outcomesOf(row).map((outcome) => element("span", `badge ${outcome}`, outcome));
  const facts = Object.entries(row.facts).flatMap(([name, text]) => [element("dt", "", name), element("dd", "", text)]);
  const judged = row.criteria.map(({ name, verdicts, reason }) =>
    element("p", "", element("code", "", name), " ", element("strong", "", verdicts), reason && `: ${reason}`));
  const title = element("h3", "", element("span", "id", row.id), ...badges, element("span", "quiet", row.slices.join(" · ")));
  return element("article", "", title, element("dl", "", ...facts), sideBySide(row.outputs), ...judged);
}

function showMore() {
  const list = byId("cases");
  list.append(...matches.slice(list.childElementCount, list.childElementCount + PAGE).map(card));
  byId("more").hidden = list.childElementCount === matches.length;
}

function filter() {
  const [search, outcome, slice, criterion] = ["search", "outcome", "slice", "criterion"].map((id) => byId(id).value);
  const searchable = (row) =>
    (row.text ??= [row.id, ...Object.values(row.facts), ...row.outputs, ...row.criteria.map((c) => c.reason)]
      .join("\n").toLowerCase());
  matches = cases.filter((row) =>
    (!slice || row.slices.includes(slice)) &&
    (!criterion || row.criteria.some(({ name }) => name === criterion)) &&
    (!outcome || outcomesOf(row, criterion).includes(outcome)) &&
    (!search || searchable(row).includes(search.toLowerCase())));
  const number = (value) => value.toLocaleString("en");
  const withheld = holdout ? ` Holdout cases, counted but not shown: ${number(holdout)}.` : "";
  byId("count").textContent = `${number(matches.length)} of ${number(cases.length)} cases.${withheld}`;
  byId("cases").replaceChildren();
  showMore();
}

function offer(id, valuesOf) {
  for (const value of [...new Set(cases.flatMap(valuesOf))].sort()) byId(id).add(new Option(value, value));
}

offer("outcome", (row) => outcomesOf(row));
offer("slice", (row) => row.slices);
offer("criterion", (row) => row.criteria.map(({ name }) => name));
byId("search").oninput = filter;
for (const id of ["outcome", "slice", "criterion"]) byId(id).onchange = filter;
byId("more").onclick = showMore;
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
byId("explorer").hidden = cases.length === 0;
filter();
