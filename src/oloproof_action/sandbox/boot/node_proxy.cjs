// Leads Node's requests to the relay where Node would not: `fetch` before NODE_USE_ENV_PROXY existed,
// and the agents that clients make for themselves. Each connection becomes a tunnel, with its own TLS.
"use strict";

const http = require("http");
const https = require("https");
const net = require("net");
const tls = require("tls");

const PROXY = new URL(process.env.HTTPS_PROXY);
const LOGIN = Buffer.from(`${PROXY.username}:${PROXY.password}`).toString("base64");
const NOT_PROXIED = (process.env.NO_PROXY || "").split(",").map((entry) => entry.replace(/^[*.]+/, ""));
const DISPATCHER = Symbol.for("undici.globalDispatcher.1");

function goesDirectly(host, port) {
  const isTheRelay = host === PROXY.hostname && String(port) === PROXY.port;
  return isTheRelay || NOT_PROXIED.some((domain) => `.${host}`.endsWith(`.${domain}`));
}

// Calls back with a socket to the host, as `net.connect` or, given options for it, `tls.connect` gives one.
function connect(host, port, tlsOptions, callback) {
  const secured = (socket) => (tlsOptions ? tls.connect({ ...tlsOptions, host, socket }) : socket);
  if (goesDirectly(host, port)) {
    const socket = net.connect({ host, port, noDelay: true }, () => {
      callback(null, secured(socket.off("error", callback)));
    });
    socket.once("error", callback);
    return;
  }
  const place = net.isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
  const request = http.request({
    method: "CONNECT",
    path: place,
    headers: { Host: place, "Proxy-Authorization": `Basic ${LOGIN}` },
    createConnection: () => net.connect({ host: PROXY.hostname, port: PROXY.port, noDelay: true }),
  });
  request.on("connect", (reply, socket) => callback(null, secured(socket)));
  request.on("error", callback);
  request.end();
}

function leadAgents({ Agent }, isSecure) {
  const createConnection = Agent.prototype.createConnection;
  Agent.prototype.createConnection = function (options, callback) {
    const knowsItsWay = !callback || options.socketPath || options.socket || this.options?.proxyEnv;
    if (knowsItsWay || goesDirectly(options.host, options.port)) {
      return createConnection.apply(this, arguments);
    }
    connect(options.host, options.port, isSecure && options, callback);
  };
}

function connectForFetch({ hostname, protocol, port }, callback) {
  const host = hostname.replace(/^\[|\]$/g, "");
  const tlsOptions = protocol === "https:" && { servername: net.isIP(host) ? undefined : host };
  connect(host, port || (tlsOptions ? 443 : 80), tlsOptions, callback);
}

// Only at the first request, since loading `fetch` would slow the start of every Node.
function leadFetch() {
  const fetch = globalThis.fetch;
  let isLed = false;
  globalThis.fetch = function (...args) {
    if (!isLed) {
      isLed = true;
      const isTheSystemsOwn = DISPATCHER in globalThis && globalThis[DISPATCHER].constructor.name !== "Agent";
      new Headers(); // which loads it
      if (!isTheSystemsOwn) {
        globalThis[DISPATCHER] = new globalThis[DISPATCHER].constructor({ connect: connectForFetch });
      }
    }
    return fetch.apply(this, args);
  };
}

leadAgents(http, false);
leadAgents(https, true);
if (globalThis.fetch && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  leadFetch();
}
