// Reads the metrics once a second, and shows them. A token lives only in this page's memory.
const HISTORY_SECONDS = 120;
const MAX_ROWS = 500;
const PLOT = { left: 62, right: 556, top: 10, bottom: 166 };

const find = (selector) => document.querySelector(selector);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// ---- Figures as text ----

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
// Ids have 64 bits, which a Number would round.
const exact = (digits) => BigInt(digits).toLocaleString("en");
const headroom = (digits) => (digits.length > 15 ? Number(digits).toExponential(1) : exact(digits));

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${unit}`;
}

function duration(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(3))} ${unit}`;
}

// ---- Metrics ----

function parseLabels(text) {
  const plain = (value) => value.replace(/\\(.)/g, (_, letter) => (letter === "n" ? "\n" : letter));
  const pairs = [...text.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)];
  return Object.fromEntries(pairs.map(([, name, value]) => [name, plain(value)]));
}

function parse(text) {
  const time = performance.now() / 1000;
  const reading = { time, server: {}, entries: new Map(), nodes: new Map(), buckets: new Map() };
  for (const [, metric, labelText = "", value] of text.matchAll(/^dimkey_(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
    const labels = parseLabels(labelText);
    if (labels.name || labels.node) {
      const [rows, key] = labels.name ? [reading.entries, labels.name] : [reading.nodes, labels.node];
      rows.set(key, { ...labels, ...rows.get(key), [metric]: value });
    } else if (labels.le && labels.method.startsWith("dimkey.")) {
      const bound = labels.le === "+Inf" ? Infinity : Number(labels.le);
      reading.buckets.set(bound, (reading.buckets.get(bound) ?? 0) + Number(value));
    } else {
      reading.server[metric] = metric === "info" ? labels : value;
    }
  }
  return reading;
}

function rate(now, before, entry, metric) {
  const growth = BigInt(entry[metric]) - BigInt(before.entries.get(entry.name)?.[metric] ?? 0);
  return growth > 0 ? Number(growth) / (now.time - before.time) : 0;
}

// Of the requests between two readings, or null if there were none.
function quantile(now, before, fraction) {
  const count = (bound) => (now.buckets.get(bound) ?? 0) - (before.buckets.get(bound) ?? 0);
  const rank = fraction * count(Infinity);
  let lower = 0;
  for (const bound of rank > 0 ? now.buckets.keys() : []) {
    if (count(bound) >= rank) {
      const share = (rank - count(lower)) / (count(bound) - count(lower));
      return bound === Infinity ? lower : lower + (bound - lower) * share;
    }
    lower = bound;
  }
  return null;
}

// ---- Charts ----

function shape(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, value));
  element.textContent = text;
  return element;
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => unit * step >= value);
}

// A series breaks where it has no value, and a lone value is a dot.
function trace(points, series, x, y) {
  const steps = points.map((point, index) => {
    const value = point.values[series];
    const joined = index > 0 && points[index - 1].values[series] !== null;
    return value === null ? "" : `${joined ? "L" : "M"}${x(point.time)} ${y(value)}h0`;
  });
  return shape("path", { class: `series-${series}`, d: steps.join("") });
}

function chart(figure, format, smallestTop) {
  let points = [];
  return (time, values) => {
    points = [...points.filter((point) => point.time > time - HISTORY_SECONDS), { time, values }];
    const top = roundUp(Math.max(smallestTop, ...points.flatMap((point) => point.values)));
    const x = (at) => PLOT.right - ((time - at) / HISTORY_SECONDS) * (PLOT.right - PLOT.left);
    const y = (value) => PLOT.bottom - (value / top) * (PLOT.bottom - PLOT.top);
    figure.querySelector("svg").replaceChildren(
      ...[0, top / 2, top].flatMap((value) => [
        shape("line", { x1: PLOT.left, x2: PLOT.right, y1: y(value), y2: y(value) }),
        shape("text", { x: PLOT.left - 8, y: y(value) + 4 }, value > 0 ? format(value) : "0"),
      ]),
      ...[90, 60, 30, 0].map((ago) =>
        shape("text", { x: x(time - ago), y: PLOT.bottom + 19 }, ago > 0 ? `${ago} s ago` : "now")),
      ...values.map((_, series) => trace(points, series, x, y)),
    );
    figure.querySelectorAll("b").forEach((label, series) => {
      label.textContent = values[series] === null ? "–" : format(values[series]);
    });
  };
}

const plotRates = chart(find("#rate"), compact.format, 10);
const plotLatencies = chart(find("#latency"), duration, 1e-4);

// ---- The page ----

function showState(text, well = false) {
  find("#state").textContent = text;
  find("#state").classList.toggle("well", well);
}

function showServer(server) {
  const trouble = [
    [server.readable === "0", "the store cannot be read"],
    [server.writable === "0", "writes have stopped"],
    [server.fenced === "1", "restored or copied: waits for dimkey resume"],
  ].find(([applies]) => applies);
  showState(trouble?.[1] ?? "serving", !trouble);
  find("#store").textContent = `version ${server.info.version} · store ${server.info.store}`;
  find("#open-calls").textContent = exact(server.open_calls);
  find("#refused").textContent = exact(Number(server.overload_refusals_total) + Number(server.access_refusals_total));
  find("#commits").textContent = exact(server.commits_total);
  find("#memory").textContent = size(server.memory_used_bytes);
  find("#budget").textContent = size(server.memory_budget_bytes);
  find("#disk").textContent = size(server.disk_free_bytes);
}

function tableRow(cells) {
  const row = document.createElement("tr");
  cells.forEach((text) => (row.insertCell().textContent = text));
  return row;
}

function showNodes(nodes) {
  find("#nodes").hidden = nodes.length === 0;
  find("#nodes tbody").replaceChildren(...nodes.map((node) => tableRow([
    node.node,
    node.self === "true" ? "this one" : "",
    exact(node.node_offset),
    exact(node.node_lag),
    `${exact(node.node_silent_seconds)} s ago`,
  ])));
}

function entryRow(now, before, entry) {
  return tableRow([
    entry.name,
    entry.frozen === "1" ? `${entry.kind}, frozen` : entry.kind,
    exact(entry.members),
    exact(entry.last_id),
    headroom(entry.ids_left),
    compact.format(rate(now, before, entry, "lookups_total")),
    compact.format(rate(now, before, entry, "members")),
    entry.lookups_total > 0 ? `${((100 * entry.hits_total) / entry.lookups_total).toFixed(1)}%` : "–",
    exact(entry.races_total),
    size(entry.index_bytes),
  ]);
}

function showTable(now, before) {
  const wanted = find("#filter").value.trim().toLowerCase();
  const entries = [...now.entries.values()].filter((entry) => entry.name.toLowerCase().includes(wanted));
  const rows = entries.slice(0, MAX_ROWS).map((entry) => entryRow(now, before, entry));
  find("#entries tbody").replaceChildren(...rows);
  const cut = entries.length > MAX_ROWS ? `The first ${MAX_ROWS} of ${exact(entries.length)}.` : "";
  find("#table-note").textContent = entries.length === 0 ? "None to show." : cut;
}

function showCharts(now, before) {
  const dimensions = [...now.entries.values()].filter((entry) => entry.kind === "dimension");
  const total = (metric) => sum(dimensions.map((entry) => rate(now, before, entry, metric)));
  plotRates(now.time, [total("lookups_total"), total("members")]);
  plotLatencies(now.time, [quantile(now, before, 0.5), quantile(now, before, 0.99)]);
}

let token = "";
let last = null;

async function refresh() {
  const headers = token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : {};
  const response = await fetch("metrics", { headers, signal: AbortSignal.timeout(10000) });
  const text = await response.text();
  find("#sign-in").hidden = response.status !== 401;
  find("main").hidden = !response.ok;
  if (response.ok) {
    const now = parse(text);
    showServer(now.server);
    showNodes([...now.nodes.values()]);
    showTable(now, last ?? now);
    showCharts(now, last ?? now);
    last = now;
  } else {
    showState(response.status === 401 ? "needs a token" : text);
    find("#refusal").textContent = token ? text : "";
    last = null;
  }
  return response.status !== 401;
}

// Stops at a refusal, so that a page left open does not look like an attack.
async function poll() {
  const allowed = await refresh().catch(() => {
    showState("the server does not answer");
    last = null;
    return true;
  });
  if (allowed) {
    setTimeout(poll, 1000);
  }
}

find("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  token = find("#token").value.trim();
  event.target.reset();
  event.target.hidden = true;
  poll();
});
poll();
