// Added by Tradehall. In another host this view's server is a whole workspace, where the app's tools have other names.
// So the view's calls are sent through callFromView, with the ticket that came with the result that it shows.
(() => {
  const host = window.parent;
  let ticket, waiting = [];
  const call = (message) => {
    const { name, arguments: given, ...rest } = message.params ?? {};
    const wrapped = { ticket: ticket ?? "", name, arguments: given ?? {} };
    host.postMessage({ ...message, params: { ...rest, name: "callFromView", arguments: wrapped } }, "*");
  };
  const parent = {
    postMessage(message, ...rest) {
      if (message?.method !== "tools/call") host.postMessage(message, ...rest);
      else if (waiting) waiting.push(message);
      else call(message);
    },
  };
  window.parent = parent;
  addEventListener("message", (event) => {
    if (event.source !== host) return;
    // A view checks that a message comes from window.parent.
    Object.defineProperty(event, "source", { value: parent });
    if (!["ui/notifications/tool-result", "ui/notifications/tool-cancelled"].includes(event.data?.method)) return;
    ticket = event.data.params?._meta?.["tradehall/view"] ?? ticket;
    const held = waiting ?? [];
    waiting = null;
    held.forEach(call);
  }, true);
})();
