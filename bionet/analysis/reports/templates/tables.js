"use strict";
// A table that is wider than its place is stacked: each row wraps, and its cells carry their titles.

function fitTable(table) {
  table.classList.remove("stacked");
  if (table.offsetWidth <= table.parentElement.clientWidth) return;
  const titles = Array.from(table.rows[0].cells, (cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td")) cell.dataset.title = titles[cell.cellIndex];
  table.classList.add("stacked");
}

{
  let width = null;
  const fitAll = () => {
    // A phone's height changes as it scrolls.
    if (width === document.body.clientWidth) return;
    width = document.body.clientWidth;
    document.querySelectorAll("table:has(tr)").forEach(fitTable);
  };
  addEventListener("resize", fitAll);
  fitAll();
}
