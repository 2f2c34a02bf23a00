// The list of cases, drawn from the address. Only one page of them is in the document at a time.
const PAGE_SIZE = 100;
const byId = (id) => document.getElementById(id);
let data = JSON.parse(byId("data").textContent);

// The values of each menu that a case has.
const CHOICES = {
  slice: (row) => row.slices,
  criterion: (row) => row.criteria.map(({ name }) => name),
  outcome: (row) => row.labels,
};

function matches(row, view, terms) {
  if (view.list && !data.lists[view.list - 1]?.has(row.id)) return false;
  if (view.slice && !row.slices.includes(view.slice)) return false;
  const criterion = row.criteria.find(({ name }) => name === view.criterion);
  if (view.criterion && !criterion) return false;
  if (view.outcome) {
    const narrowed = criterion && data.legend[view.outcome]?.by_criterion;
    if (!(narrowed ? criterion : row).labels.includes(view.outcome)) return false;
  }
  if (!terms.length) return true;
  row.searchable ??= [row.id, ...row.slices, ...textsOf(row)].join("\n").normalize();
  return terms.every((term) => term.test(row.searchable));
}

// The cases that pass the filters. One whose id is the whole search comes first.
function matching(view, terms) {
  const rows = data.cases.filter((row) => matches(row, view, terms));
  const exact = rows.findIndex((row) => row.id === view.search.trim());
  if (exact > 0) rows.unshift(...rows.splice(exact, 1));
  return rows;
}

function draw() {
  const view = readAddress();
  const terms = searchTerms(view.search);
  const rows = matching(view, terms);
  const wanted = rows.findIndex((row) => row.id === view.case);
  const pages = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  let page = Math.min(Math.max(parseInt(view.page) || 1, 1), pages);
  if (wanted >= 0) page = Math.floor(wanted / PAGE_SIZE) + 1;

  drawFilters(view, terms, rows.length);
  drawPager(page, pages, rows.length);
  const onPage = rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  byId("cases").replaceChildren(...onPage.map((row) => caseRow(row, terms)));
  byId("unknown").textContent = view.case && wanted < 0 ? `This list has no case “${view.case}”.` : "";
  if (wanted >= 0) reveal(byId("cases").children[wanted % PAGE_SIZE], rows[wanted], view.repeat, terms);
}

function reveal(node, row, repeatLabel, terms) {
  fillCase(node, row, terms);
  node.open = true;
  const repeat = [...node.querySelectorAll(".repeat")].find((each) => each.repeats.includes(repeatLabel));
  const target = repeat ?? node;
  target.open = true;
  target.querySelector("summary").focus({ preventScroll: true });
  target.scrollIntoView();
}

// Each outcome with the number of cases that choosing it would list, under the other filters.
function drawOutcomes(view, terms) {
  const others = data.cases.filter((row) => matches(row, { ...view, outcome: "" }, terms));
  for (const option of byId("outcome").options) {
    if (!Object.hasOwn(data.legend, option.value)) continue;
    const chosen = { ...view, outcome: option.value };
    const listed = others.filter((row) => matches(row, chosen, []));
    option.text = `${option.value} (${number(listed.length)})`;
  }
}

function drawFilters(view, terms, matched) {
  drawOutcomes(view, terms);
  for (const key of ["search", ...Object.keys(CHOICES)]) {
    const control = byId(key);
    if (control.value !== view[key]) control.value = view[key];
    // An address from another report may choose what this one does not offer.
    if (control.value !== view[key] && control.options) control.add(new Option(view[key], view[key], false, true));
  }
  let count = `${number(matched)} of ${number(data.cases.length)} cases${view.list ? ", as named above" : ""}.`;
  if (data.holdout) count += ` Holdout cases, counted but not shown: ${number(data.holdout)}.`;
  byId("count").textContent = count;
  byId("clear").hidden = !FILTERS.some((key) => view[key]);
}

function drawPager(page, pages, matched) {
  const options = Array.from({ length: pages }, (_, index) => {
    const last = Math.min((index + 1) * PAGE_SIZE, matched);
    return new Option(`${number(index * PAGE_SIZE + 1)} to ${number(last)}`, index + 1);
  });
  byId("page").replaceChildren(...options);
  byId("page").value = page;
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
  byId("pager").hidden = pages === 1;
}

function goToList() {
  byId("explorer-title").focus({ preventScroll: true });
  byId("explorer").scrollIntoView();
}

// Draws the view of an address that was opened, followed or gone back to, and brings it on screen.
function followAddress() {
  draw();
  const view = readAddress();
  const isRevealed = view.case && !byId("unknown").textContent;
  if (!isRevealed && Object.values(view).some(Boolean)) goToList();
}

function setFilter(key) {
  const view = readAddress();
  const isTyping = key === "search" && view.search !== "";
  writeAddress({ ...view, [key]: byId(key).value, page: "", case: "", repeat: "" }, { replace: isTyping });
  draw();
}

function turnTo(page) {
  writeAddress({ ...readAddress(), page, case: "", repeat: "" }, { replace: false });
  draw();
  goToList();
}

function offerFilters() {
  const offered = (id) => new Set(data.cases.flatMap(CHOICES[id]));
  const labels = offered("outcome");
  for (const [key, { meaning }] of Object.entries(data.legend)) {
    if (!labels.has(key)) continue;
    byId("outcome").add(new Option(key, key));
    byId("legend").querySelector("dl").append(element("dt", "", badge(key)), element("dd", "", meaning));
  }
  byId("legend").hidden = labels.size === 0;
  for (const id of ["slice", "criterion"]) {
    const values = [...offered(id)].sort();
    for (const value of values) byId(id).append(new Option(value, value));
    byId(id).parentElement.hidden = values.length === 0;
  }
}

function switchTheme() {
  const { style } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
  style.colorScheme = isDark ? "light" : "dark";
}

function searchOnSlash(event) {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  byId("search").focus();
}

// A link to the address that the page already has fires no `hashchange`.
function followSameLink(event) {
  if (event.target.closest("a")?.hash === location.hash) followAddress();
}

function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

async function start() {
  byId("theme").onclick = switchTheme;
  if (typeof data === "string") data = await unpack(data);
  if (!data.cases.length) return;
  data.lists = data.lists.map((ids) => new Set(ids));
  byId("explorer").hidden = byId("skip").hidden = false;
  offerFilters();
  byId("search").oninput = () => setFilter("search");
  for (const key of Object.keys(CHOICES)) byId(key).onchange = () => setFilter(key);
  byId("page").onchange = () => turnTo(Number(byId("page").value));
  byId("previous").onclick = () => turnTo(Number(byId("page").value) - 1);
  byId("next").onclick = () => turnTo(Number(byId("page").value) + 1);
  byId("skip").onclick = goToList;
  addEventListener("keydown", searchOnSlash);
  addEventListener("click", followSameLink);
  addEventListener("hashchange", followAddress);
  followAddress();
}

start();
