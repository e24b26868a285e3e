"use strict";

const table = document.getElementById("episodes");
if (table) {
  const rows = [...table.tBodies[0].rows];
  const filter = document.getElementById("filter");
  const applyFilter = () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of rows) row.hidden = !words.every((word) => row.textContent.toLowerCase().includes(word));
    document.getElementById("count").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  };
  filter.addEventListener("input", applyFilter);
  applyFilter();

  for (const button of table.tHead.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      const head = button.parentElement;
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((one, two) => {
        const [a, b] = [one, two].map((row) => row.cells[head.cellIndex]);
        return sign * ("value" in a.dataset ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent));
      });
      for (const row of rows) table.tBodies[0].append(row);
    });
  }
}

const slider = document.getElementById("slider");
if (slider) {
  const steps = [...document.querySelectorAll(".step")];
  const show = () => steps.forEach((step, index) => (step.hidden = index !== slider.valueAsNumber));
  const goTo = (hash) => {
    const index = steps.findIndex((step) => hash === `#step-${step.dataset.step}`);
    if (index >= 0) {
      slider.value = index;
      document.getElementById("player").scrollIntoView({ block: "nearest" });
    }
    show();
  };
  slider.addEventListener("input", show);
  for (const link of document.querySelectorAll("#defects a")) link.addEventListener("click", () => goTo(link.hash));
  goTo(location.hash);
}
