// Fills in what the browser can guess: the address from the name, and the country from its time zone.
(() => {
  const form = document.getElementById("new-workspace"), { name, slug, country, timezone } = form.elements;
  const countryOf = JSON.parse(form.dataset.zones), here = Intl.DateTimeFormat().resolvedOptions().timeZone;
  let chosen = slug.value !== "";

  const showAddress = () => {
    slug.nextElementSibling.classList.remove("bad");
    slug.nextElementSibling.textContent = form.dataset.template.replace("{slug}", slug.value || "…");
  };
  const followName = () => {
    if (chosen) return;
    const plain = name.value.normalize("NFKD").replace(/[\p{M}']/gu, "").toLowerCase();
    slug.value = plain.replace(/[^a-z0-9]+/g, "-").slice(0, 40).replace(/^-|-$/g, "");
    showAddress();
  };
  name.addEventListener("input", followName);
  // On a slow connection the name can be typed before this script arrives.
  if (name.value) followName();
  slug.addEventListener("input", () => {
    chosen = slug.value !== "";
    showAddress();
  });

  const nearby = Object.assign(document.createElement("optgroup"), { label: "In this country" });
  timezone.options[0].after(nearby, document.createElement("hr"));
  const suggestZones = () => {
    const zones = Object.keys(countryOf).filter((zone) => countryOf[zone] === country.value);
    nearby.replaceChildren(...zones.map((zone) => new Option(zone)));
    timezone.value = zones.includes(here) ? here : zones.length === 1 ? zones[0] : "";
  };
  country.addEventListener("change", suggestZones);
  if (!name.value) {
    country.value = countryOf[here] || country.value;
    suggestZones();
  }
})();
