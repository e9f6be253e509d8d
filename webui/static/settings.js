// Narrows the settings to those that hold every word of a search.
const filter = document.getElementById("filter");

filter.addEventListener("input", () => {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll(".setting")) {
    const text = `${row.dataset.key} ${row.querySelector("label").textContent}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  for (const table of document.querySelectorAll(".settings")) table.hidden = !table.querySelector(".setting:not([hidden])");
  document.getElementById("nothing").hidden = Boolean(document.querySelector(".settings:not([hidden])"));
});
