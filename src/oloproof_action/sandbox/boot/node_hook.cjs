// Keeps a system's Node out of the user's working trees, as sitecustomize.py does for Python.
// A workspace, NODE_PATH or a global install can lead there. Each such import is turned, or refused.
"use strict";

const fs = require("fs");
const Module = require("module");
const path = require("path");
const { fileURLToPath, pathToFileURL } = require("url");
const { isMainThread } = require("worker_threads");

const CHECKOUT = path.join(__dirname, "..", "checkout");
const SANDBOX = path.dirname(__dirname) + path.sep;
const WORKING_TREES = (process.env.OLOPROOF_WORKING_TREES || "").split("\n").filter(Boolean);
const PACKAGE_ROWS = fs.readFileSync(path.join(__dirname, "node-packages.tsv"), "utf8").split("\n");
const OWN_PACKAGES = new Map(PACKAGE_ROWS.map((row) => row.split("\t")));

const INSTALLED = /\/(node_modules|site-packages)\//;
const PACKAGE_FILE = /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\/(.+)/;

function isInstalledCopy(file) {
  const [, name, inside] = PACKAGE_FILE.exec(file) || [];
  if (!OWN_PACKAGES.has(name) || inside === "package.json") {
    return false;
  }
  // A name alone proves nothing: a folder of evals is often named after the tool that runs them.
  return WORKING_TREES.some((tree) => fs.existsSync(path.join(tree, OWN_PACKAGES.get(name), inside)));
}

// Returns the checkout's twin of one of the repository's files, and any other file as it is.
function inCheckout(file) {
  if (!path.isAbsolute(file) || file.startsWith(SANDBOX)) {
    return file;
  }
  if (isInstalledCopy(file)) {
    throw new Error(
      `${file} is an installed copy of your own code, which both sides would run: install it in system.setup`,
    );
  }
  const tree = WORKING_TREES.find((tree) => file.startsWith(tree + path.sep));
  if (!tree || INSTALLED.test(file.slice(tree.length))) {
    return file;
  }
  const inside = path.relative(tree, file);
  const twin = path.join(CHECKOUT, inside);
  if (!fs.existsSync(twin)) {
    throw new Error(
      `${inside} is not in this side's checkout: commit it and add it to system.paths, ` +
        "or build or install it in system.setup",
    );
  }
  return twin;
}

function turned(resolved) {
  if (!resolved.url.startsWith("file:")) {
    return resolved;
  }
  const file = fileURLToPath(resolved.url);
  const twin = inCheckout(file);
  if (twin === file) {
    return resolved;
  }
  return { ...resolved, url: pathToFileURL(twin).href, format: undefined };
}

const resolveFilename = Module._resolveFilename;
Module._resolveFilename = function (...args) {
  return inCheckout(resolveFilename.apply(this, args));
};

if (Module.registerHooks) {
  Module.registerHooks({ resolve: (specifier, context, next) => turned(next(specifier, context)) });
} else if (Module.register && isMainThread) {
  // Before Node 22.15, hooks for `import` run on a thread of their own, which loads this file again.
  Module.register(pathToFileURL(__filename));
}

const [RELAY_PORT] = (process.env.OLOPROOF_CONNECTIONS || "").split(":");
if (RELAY_PORT && (process.env.HTTPS_PROXY || "").endsWith(`@127.0.0.1:${RELAY_PORT}`)) {
  require("./node_proxy.cjs");
}

exports.resolve = async (specifier, context, next) => turned(await next(specifier, context));
