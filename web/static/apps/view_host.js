// The host's side of the MCP Apps protocol. Whatever comes from a frame is an app's, and may be hostile.
(() => {
  const PROTOCOL = "2026-01-26";
  const MIN_HEIGHT = 24, MAX_HEIGHT = 600, MAX_MESSAGE = 1_000_000, MAX_LINK = 2000;
  const BURST = 300, PER_SECOND = 100, MAX_OPEN_REQUESTS = 20;
  // Calls in a minute. One that has to be confirmed counts as several, since our page prepares a question for it.
  const MAX_CALLS = 120, QUESTION_WEIGHT = 6;
  // A browser has six connections to a server, and apps that hang must leave some for the person.
  const CALLS_PER_APP = 2, CALLS_PER_PAGE = 4;
  // So that a click or a key that was meant for the view cannot land on "yes".
  const READING_MS = 800;
  // By the start of each name. The extension's own library may refuse a host that leaves any of them out.
  const TONES = { info: "--info", danger: "--bad", success: "--good", warning: "--warn" };
  const SOFT_TONES = Object.fromEntries(Object.entries(TONES).map(([name, own]) => [name, `${own}-soft`]));
  const STYLES = {
    "color-background": { primary: "--surface", secondary: "--sunken", tertiary: "--hover", inverse: "--text", ghost: "transparent", disabled: "--hover", ...SOFT_TONES },
    "color-text": { primary: "--text", secondary: "--text-soft", tertiary: "--muted", inverse: "--surface", ghost: "--muted", disabled: "--muted", ...TONES },
    "color-border": { primary: "--line-strong", secondary: "--line", tertiary: "--line", inverse: "--text", ghost: "transparent", disabled: "--line", ...TONES },
    "color-ring": { primary: "--accent", secondary: "--line-strong", inverse: "--surface", ...TONES },
    font: { sans: "system-ui, sans-serif", mono: "--mono" },
    "font-weight": { normal: "400", medium: "500", semibold: "600", bold: "700" },
    "font-text": sizes({ xs: 12, sm: 13, md: 14, lg: 16 }, "1.5"),
    "font-heading": sizes({ xs: 13, sm: 14, md: 16, lg: 20, xl: 24, "2xl": 28, "3xl": 32 }, "1.25"),
    "border-radius": { xs: "2px", sm: "4px", md: "--radius", lg: "--radius-large", xl: "12px", full: "9999px" },
    "border-width": { regular: "1px" },
    shadow: { hairline: "--shadow", sm: "--shadow", md: "--shadow-large", lg: "--shadow-large" },
  };
  function sizes(pixels, lineHeight) {
    const pairs = ([name, size]) => [[`${name}-size`, `${size}px`], [`${name}-line-height`, lineHeight]];
    return Object.fromEntries(Object.entries(pixels).flatMap(pairs));
  }
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const theme = () => (dark.matches ? "dark" : "light");
  const failure = (message, code = -32000) => Object.assign(new Error(message), { rpcCode: code });
  const running = new Set(), calling = [], queue = [];

  // A message can refer to one value many times over, so its size is counted as it is written out.
  const plain = (data) => {
    let left = MAX_MESSAGE;
    return JSON.parse(JSON.stringify(data, (key, value) => {
      left -= key.length + (typeof value === "string" || value instanceof String ? value.length : 4);
      if (left < 0 || ArrayBuffer.isView(value)) throw new RangeError();
      return value;
    }) ?? "null");
  };

  const nextCalls = () => {
    for (const turn of [...queue]) {
      if (calling.length >= CALLS_PER_PAGE || calling.filter((app) => app === turn.app).length >= CALLS_PER_APP) continue;
      queue.splice(queue.indexOf(turn), 1);
      calling.push(turn.app);
      turn.go();
    }
  };

  class AppView extends HTMLElement {
    connectedCallback() {
      this.given = JSON.parse(this.dataset.given);
      this.part("retry").onclick = () => this.start();
      const sight = new IntersectionObserver((entries) => {
        if (!entries.some((entry) => entry.isIntersecting)) return;
        sight.disconnect();
        this.start();
      }, { rootMargin: "1000px" });
      sight.observe(this);
    }

    disconnectedCallback() {
      this.stop("");
    }

    part(name) {
      return this.querySelector(`[data-part=${name}]`);
    }

    async start() {
      const { tool, arguments: given, result } = this.given;
      this.part("retry").hidden = true;
      this.part("status").textContent = "Loading…";
      this.life = new AbortController();
      try {
        const answer = result ? { result } : await this.post("", { name: tool, arguments: JSON.stringify(given), opening: 1 });
        if (answer.problem) {
          this.stop("");
          this.part("status").innerHTML = answer.problem;
          return;
        }
        this.result = answer.result;
      } catch (error) {
        return this.stop(error.message);
      }
      Object.assign(this, { allowance: BURST, countedAt: performance.now(), open: 0, told: false, thefts: 0 });
      const frame = (this.frame = document.createElement("iframe"));
      frame.sandbox = "allow-scripts allow-forms";
      frame.allow = this.given.mayCopy ? "clipboard-write *" : "";
      Object.assign(frame, { title: this.given.title, referrerPolicy: "no-referrer", src: this.given.frame });
      // The page's own policy keeps the frame from loading another site. What is left of the view is then taken away.
      let loads = 0;
      frame.onload = () => ++loads > 1 && this.stop("This view tried to leave for another page, so it was closed.");
      this.part("status").textContent = "";
      this.part("frame").replaceChildren(frame);
      running.add(this);
    }

    stop(reason) {
      running.delete(this);
      this.life?.abort();
      this.frame?.remove();
      this.frame = null;
      this.decide?.(false);
      this.part("status").textContent = reason;
      this.part("retry").hidden = false;
    }

    async post(path, fields) {
      // What a person has confirmed goes on even if the view is closed, so that they are told how it ended.
      const app = this.given.calls, signal = path ? null : this.life.signal;
      await new Promise((go) => (queue.push({ app, go }), nextCalls()));
      try {
        const headers = { "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content };
        const body = new URLSearchParams({ ...fields, version: this.given.version });
        return await (await fetch(app + path, { method: "POST", headers, body, signal, redirect: "error" })).json();
      } catch {
        throw failure("Tradehall did not answer. Check your connection, or reload the page.");
      } finally {
        calling.splice(calling.indexOf(app), 1);
        nextCalls();
      }
    }

    send(message, frame = this.frame) {
      // An opaque origin has no name to address it by.
      frame?.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*");
    }

    async receive(event) {
      const now = performance.now(), frame = this.frame;
      this.allowance = Math.min(BURST, this.allowance + ((now - this.countedAt) * PER_SECOND) / 1000) - 1;
      this.countedAt = now;
      if (this.allowance < 0) return this.stop("This view sent too many messages, so it was closed.");
      if (event.source !== frame.contentWindow) return;
      let message;
      try {
        message = plain(event.data);
      } catch {
        return this.stop("This view sent a message that is too large or is not JSON, so it was closed.");
      }
      if (message?.jsonrpc !== "2.0" || typeof message.method !== "string") return;
      const { id, method } = message, params = message.params ?? {};
      if (id === undefined) return this.notified(method, params);
      try {
        if (++this.open > MAX_OPEN_REQUESTS) throw failure("Too many requests are waiting for an answer.");
        this.send({ id, result: await this.asked(method, params) }, frame);
      } catch (error) {
        this.send({ id, error: { code: error.rpcCode ?? -32602, message: error.message } }, frame);
      } finally {
        if (frame === this.frame) this.open--;
      }
    }

    notified(method, params) {
      if (method === "ui/notifications/initialized" && !this.told) {
        this.told = true;
        this.send({ method: "ui/notifications/tool-input", params: { arguments: this.given.arguments } });
        this.send({ method: "ui/notifications/tool-result", params: this.result });
      } else if (method === "ui/notifications/size-changed" && Number.isFinite(params.height)) {
        this.frame.style.height = `${Math.min(Math.max(params.height, MIN_HEIGHT), MAX_HEIGHT)}px`;
      }
    }

    asked(method, params) {
      switch (method) {
        case "ui/initialize": return this.introduction();
        case "ping": return {};
        case "ui/request-display-mode": return { mode: "inline" };
        case "tools/call": return this.callTool(params);
        case "ui/open-link": return this.openLink(params);
        default: throw failure("Tradehall does not offer this to views.", -32601);
      }
    }

    introduction() {
      const ours = getComputedStyle(document.documentElement);
      const variables = Object.fromEntries(Object.entries(STYLES).flatMap(([start, values]) =>
        Object.entries(values).map(([name, own]) => [`--${start}-${name}`, own.startsWith("--") ? ours.getPropertyValue(own) : own])));
      return {
        protocolVersion: PROTOCOL,
        hostInfo: { name: "tradehall", version: "1" },
        hostCapabilities: { serverTools: {}, openLinks: {} },
        hostContext: {
          theme: theme(), styles: { variables },
          displayMode: "inline", availableDisplayModes: ["inline"], platform: "web",
          containerDimensions: { width: this.frame.clientWidth, maxHeight: MAX_HEIGHT },
          locale: navigator.language, timeZone: this.given.timeZone,
        },
      };
    }

    async callTool({ name, arguments: given }) {
      if (typeof name !== "string") throw failure("Give the tool's name.", -32602);
      const life = this.life, now = performance.now();
      this.called = (this.called ?? []).filter((at) => now - at < 60_000);
      if (this.called.length >= MAX_CALLS) throw failure("This view has made too many calls. Wait a minute.");
      this.called.push(now);
      let answer = await this.post("", { name, arguments: JSON.stringify(given ?? {}) });
      if (!answer.sealed) return answer.result;
      this.called.push(...Array(QUESTION_WEIGHT - 1).fill(now));
      // Our server wrote this HTML, with the view's values escaped.
      const question = Object.assign(document.createElement("template"), { innerHTML: answer.question }).content;
      if (life.signal.aborted || !(await this.agrees(question))) {
        return { content: [{ type: "text", text: "You cancelled this. Nothing was done or charged." }], isError: true };
      }
      const notice = this.part("notice").appendChild(document.createElement("div"));
      Object.assign(notice, { className: "stack tight", textContent: "Waiting for the app…" });
      answer = await this.post("/confirm", { sealed: answer.sealed }).catch((error) => {
        notice.textContent = "No answer came, so this may have been done. Look under Activity before you run it again.";
        throw error;
      });
      notice.innerHTML = answer.notice;
      htmx.process(notice);
      document.body.dispatchEvent(new Event("app-answered"));
      return answer.result;
    }

    async openLink({ url: given }) {
      const url = typeof given === "string" && given.length <= MAX_LINK && URL.canParse(given) && new URL(given);
      if (!url || !["https:", "http:"].includes(url.protocol) || url.username || url.password) throw failure("Invalid URL");
      const question = this.part("link").content.cloneNode(true);
      question.querySelector("[data-host]").textContent = url.host;
      question.querySelector("[data-url]").textContent = url.href;
      if (!(await this.agrees(question))) return { isError: true };
      window.open(url.href, "_blank", "noopener,noreferrer");
      return {};
    }

    // Asks in a dialog of our page. A view that asks unprompted, or again after a "no", gets only a line below its frame.
    agrees(question) {
      if (this.decide) throw failure("Another request is waiting for the person's answer.");
      const dialog = this.part("dialog"), waiting = this.part("waiting"), yes = question.querySelector("[value=yes]");
      dialog.replaceChildren(question);
      const show = () => {
        dialog.showModal();
        dialog.scrollTop = 0;
        setTimeout(() => (yes.disabled = false), READING_MS);
      };
      const prompted = document.activeElement === this.frame && navigator.userActivation?.isActive;
      if (prompted && !this.declined && !document.querySelector("dialog[open]")) show();
      else waiting.hidden = false;
      return new Promise((resolve) => {
        this.decide = (agreed) => {
          Object.assign(this, { decide: null, declined: !agreed });
          waiting.hidden = true;
          dialog.close();
          resolve(agreed);
        };
        waiting.querySelector("button").onclick = show;
        dialog.oncancel = () => this.decide?.(false);
        dialog.onclose = () => !dialog.open && waiting.hidden && this.decide?.(false);
        dialog.onclick = ({ target }) => {
          const button = target.closest("button");
          if (button) this.decide?.(button === yes);
        };
      });
    }
  }

  // A frame inside a view can write to us too. It gets no answer, but counts against its view.
  addEventListener("message", (event) => {
    let source = event.source;
    while (source?.parent && source.parent !== window && source.parent !== source) source = source.parent;
    [...running].find((view) => view.frame.contentWindow === source)?.receive(event);
  });

  // A frame can take the focus by script, and with it the rest of what someone is typing.
  let typed = { at: -Infinity };
  addEventListener("keydown", ({ key, target }) => (typed = { target, at: key === "Tab" ? -Infinity : performance.now() }), true);
  addEventListener("blur", () => setTimeout(() => {
    const thief = [...running].find((view) => view.frame === document.activeElement);
    if (!thief || performance.now() - typed.at > 500 || !typed.target.matches("input, textarea")) return;
    if (++thief.thefts > 1) thief.stop("This view took the keyboard while you were typing, so it was closed.");
    typed.target.focus();
  }));

  dark.addEventListener("change", () => {
    for (const view of running) if (view.told) view.send({ method: "ui/notifications/host-context-changed", params: { theme: theme() } });
  });
  customElements.define("app-view", AppView);
})();
