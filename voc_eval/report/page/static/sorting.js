// A heading sorts its table: names from A to Z, numbers from the highest, and again in reverse.

const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const column = heading.cellIndex;
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : column === 0;
  const sign = ascending ? 1 : -1;
  const value = (row) => Number(row.cells[column].dataset.value);
  const byName = (a, b) => sign * collator.compare(a.cells[0].textContent, b.cells[0].textContent);
  const byValue = (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b)) || 0;

  body.append(...[...body.rows].sort(column === 0 ? byName : byValue));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

for (const button of document.querySelectorAll(".sortable thead button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
