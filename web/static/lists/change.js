// Confirm carries out the preview, so it must not seem to carry out what has been typed since.
document.querySelector("[data-change-form]")?.addEventListener("input", () => {
  for (const button of document.querySelectorAll("[data-confirm-form] button")) button.disabled = true;
});
// This page answers a form, which Back and Reload could not show again. They lead to the list instead.
history.replaceState(null, "", `?${new URLSearchParams({ next: document.currentScript.dataset.back })}`);
