// The FCM that every sender in the benchmark talks to: TLS on loopback, HTTP/2 and HTTP/1.1, with a fixed latency.
// It is in Node because a Python server would be slower than the senders that it measures.
//   node server.js PEM LATENCY_MS    prints its port and its control port; exits when stdin closes.
// Control: POST /reset?status=N&watch=True&sorting=True, and GET /stats.
// While sorting, tokens that start with "dead-" are unregistered, and those that start with "urgent-" are also counted apart.
// Only those are then watched.
const fs = require("fs"), http = require("http"), http2 = require("http2");

const pem = fs.readFileSync(process.argv[2]), latency = Number(process.argv[3]);
const BODIES = { 200: '{"name":"projects/bench/messages/1"}', 503: '{"error":{"code":503,"status":"UNAVAILABLE"}}' };
BODIES[404] = JSON.stringify({ error: { code: 404, status: "NOT_FOUND", message: "Requested entity was not found.",
  details: [{ "@type": "type.googleapis.com/google.firebase.fcm.v1.FcmError", errorCode: "UNREGISTERED" }] } });
const now = () => (performance.timeOrigin + performance.now()) / 1000;
let status = 200, watching = false, sorting = false, stats;

function reset() {
  stats = { requests: 0, first: null, last: null, per_second: [], urgent: 0, arrivals: {}, titles: {} };
}

function arrive(parts, reply) {
  const at = (stats.last = now()), second = Math.floor(at - (stats.first ??= at));
  const body = sorting ? Buffer.concat(parts).latin1Slice() : "", code = body.includes('"dead-') ? 404 : status;
  const urgent = body.includes('"urgent-');
  if (urgent) stats.urgent += 1;
  while (stats.per_second.length <= second) stats.per_second.push(0);
  stats.per_second[second] += 1;
  stats.requests += 1;
  if (watching && (urgent || !sorting)) {
    const { token, notification } = JSON.parse(Buffer.concat(parts)).message;
    stats.arrivals[token] = at;
    stats.titles[token] = notification?.title;
  }
  setTimeout(reply, latency, code);
}

function read(stream, reply) {
  const parts = [];
  stream.on("data", (part) => parts.push(part)).on("error", () => {}).on("end", () => arrive(parts, reply));
}

const settings = { maxConcurrentStreams: 100 };
const limits = { maxSessionMemory: 100, maxSessionRejectedStreams: 1e6, maxSessionInvalidFrames: 1e6 };
const fcm = http2.createSecureServer({ key: pem, cert: pem, allowHTTP1: true, noDelay: true, settings, ...limits });
// Listening for "request" would also wrap every HTTP/2 stream in the slow compatibility layer.
fcm.removeAllListeners("newListener");
fcm.on("request", (request, response) =>
  read(request, (code) => response.writeHead(code, { "content-type": "application/json" }).end(BODIES[code])));
fcm.on("session", (session) => session.on("error", () => {}).setLocalWindowSize(1 << 20));
fcm.on("stream", (stream) => read(stream, (code) => {
  if (stream.destroyed) return;
  stream.respond({ ":status": code, "content-type": "application/json" });
  stream.end(BODIES[code]);
}));

const control = http.createServer((request, response) => {
  const url = new URL(request.url, "http://127.0.0.1");
  if (url.pathname === "/reset") {
    reset();
    status = Number(url.searchParams.get("status"));
    watching = url.searchParams.get("watch") === "True";
    sorting = url.searchParams.get("sorting") === "True";
  }
  response.end(JSON.stringify(stats));
});

reset();
fcm.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, () =>
  control.listen(0, "127.0.0.1", () => console.log(fcm.address().port, control.address().port)));
process.stdin.on("end", () => process.exit()).resume();
