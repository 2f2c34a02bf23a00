// What the reader has chosen lives in the address alone, so Back, reload and a sent link all agree.
const FILTERS = ["search", "outcome", "slice", "criterion", "list"];

function readAddress() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const view = {};
  for (const key of [...FILTERS, "page", "case", "repeat"]) view[key] = parameters.get(key) ?? "";
  return view;
}

function addressOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

// With `replace`, Back skips this step: it is one more letter of a search, or a case that was unfolded.
function writeAddress(view, { replace }) {
  if (replace) history.replaceState(null, "", addressOf(view));
  else history.pushState(null, "", addressOf(view));
}
