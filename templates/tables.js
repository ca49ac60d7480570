// Makes each table sortable by its headers, and each longer one filterable.
const filterLabel = document.currentScript.dataset.filter;
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const folded = (text) => text.normalize("NFC").toLowerCase();

function sortBy(table, head) {
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign === 1 ? "ascending" : "descending");
  const numeric = head.classList.contains("num");
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[head.cellIndex];
    return { row, text: cell.textContent, number: parseFloat(cell.dataset.order ?? cell.textContent) };
  });
  keyed.sort((a, b) => {
    if (!numeric) return sign * collator.compare(a.text, b.text);
    // Undefined values go last in either direction.
    return isNaN(a.number) - isNaN(b.number) || sign * (a.number - b.number) || 0;
  });
  table.tBodies[0].append(...keyed.map((item) => item.row));
}

for (const table of document.querySelectorAll("table.data")) {
  const rows = [...table.tBodies[0].rows];
  for (const head of rows.length > 1 ? table.tHead.rows[0].cells : []) {
    const button = document.createElement("button");
    button.append(...head.childNodes);
    head.append(button);
    head.addEventListener("click", () => sortBy(table, head));
  }
  if (rows.length > 40) table.closest(".table").classList.add("long");
  if (rows.length >= 10 && !table.closest(".pair")) {
    const input = Object.assign(document.createElement("input"), { type: "search", placeholder: filterLabel });
    input.setAttribute("aria-label", filterLabel);
    input.addEventListener("input", () => {
      const wanted = folded(input.value.trim());
      for (const row of rows) row.hidden = ![...row.cells].some((cell) => folded(cell.textContent).includes(wanted));
    });
    table.parentElement.before(input);
  }
}
