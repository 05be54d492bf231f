"use strict";
let locale, input = {};

// Children are added as text or as elements, so a record's words are never read as HTML.
function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

// A figure keeps the decimals that it came with, beyond those that the format would give it anyway.
function showNumber(value, options = {}) {
  const least = new Intl.NumberFormat(locale, options).resolvedOptions().minimumFractionDigits;
  const maximumFractionDigits = Math.max(least, 10);
  return value == null ? "" : new Intl.NumberFormat(locale, {...options, maximumFractionDigits}).format(value);
}

const showMoney = (value, currency) => showNumber(value, currency ? {style: "currency", currency} : {});
const showDay = (day) => day && new Date(day).toLocaleDateString(locale, {dateStyle: "medium", timeZone: "UTC"});
const showKey = (key) => key.replace(/[_:.]/g, " ").replace(/^./, (first) => first.toUpperCase()).replace(/\b(sku|id)\b/gi, (word) => word.toUpperCase());
const note = (text) => el("p", {className: "muted"}, text);

// Each column is [heading, whether it holds figures].
function table(label, columns, rows, totals) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell, at) => el(tag, {className: columns[at][1] ? "num" : ""}, cell)));
  return el("div", {className: "scroll", tabIndex: 0, role: "region", ariaLabel: label}, el("table", {},
    el("thead", {}, row("th", columns.map(([heading]) => heading))),
    el("tbody", {}, rows.map((cells) => row("td", cells))),
    totals && el("tfoot", {}, row("td", totals))));
}

const send = (message) => parent.postMessage({jsonrpc: "2.0", ...message}, "*");
const show = (...parts) => document.querySelector("main").replaceChildren(...el("div", {}, ...parts).childNodes);

function adopt(context = {}) {
  const root = document.documentElement;
  locale = context.locale ?? locale;
  if (context.theme) root.style.colorScheme = context.theme;
  for (const [name, value] of Object.entries(context.styles?.variables ?? {})) root.style.setProperty(name, value);
}

const NOTIFICATIONS = {
  "ui/notifications/host-context-changed": adopt,
  "ui/notifications/tool-input": (params) => (input = params.arguments ?? {}),
  "ui/notifications/tool-cancelled": () => show(note("This was cancelled.")),
  "ui/notifications/tool-result": ({isError, content = [], structuredContent}) =>
    show(isError || !structuredContent ? note(content.map((block) => block.text).join("\n")) : draw(structuredContent, input)),
};

addEventListener("message", ({source, data}) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (data.id === "start" && data.result) {
    adopt(data.result.hostContext);
    send({method: "ui/notifications/initialized"});
    const report = () => send({method: "ui/notifications/size-changed", params: {height: document.body.offsetHeight}});
    new ResizeObserver(report).observe(document.body);
  } else if (data.method && "id" in data) {
    const known = ["ping", "ui/resource-teardown"].includes(data.method);
    send({id: data.id, ...(known ? {result: {}} : {error: {code: -32601, message: "Method not found"}})});
  } else {
    NOTIFICATIONS[data.method]?.(data.params);
  }
});
send({id: "start", method: "ui/initialize",
      params: {protocolVersion: "2026-01-26", appInfo: {name: "Tradehall", version: "1"}, appCapabilities: {}}});
