// Confirm carries out the preview, so it must not seem to carry out what has been typed since.
document.querySelector("[data-change-form]")?.addEventListener("input", () => {
  for (const button of document.querySelectorAll("[data-confirm-form] button")) button.disabled = true;
});
