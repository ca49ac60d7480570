// Makes each table sortable by its headers, and each longer one filterable.
const words = document.currentScript.dataset;
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const folded = (text) => text.normalize("NFC").toLowerCase();

function note(kind, textContent = "") {
  return Object.assign(document.createElement("p"), { className: `note ${kind}`, textContent });
}

// Not a <button>, whose text Chromium leaves out of a header that repeats in print.
function asButton(element) {
  const button = Object.assign(document.createElement("span"), { role: "button", tabIndex: 0 });
  button.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    button.click();
  });
  button.append(...element.childNodes);
  element.append(button);
  return button;
}

function sortBy(table, head) {
  const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign === 1 ? "ascending" : "descending");
  const numeric = head.classList.contains("num") || "order" in table.tBodies[0].rows[0].cells[head.cellIndex].dataset;
  const keyed = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[head.cellIndex];
    return { row, text: cell.textContent, number: parseFloat(cell.dataset.order ?? cell.textContent) };
  });
  keyed.sort((a, b) => {
    if (!numeric) return sign * collator.compare(a.text, b.text);
    // Undefined values go last in either direction.
    return Number.isNaN(a.number) - Number.isNaN(b.number) || sign * (a.number - b.number) || 0;
  });
  table.tBodies[0].append(...keyed.map((item) => item.row));
}

function addFilter(table, rows) {
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: words.filter });
  const status = note("filtered");
  input.ariaLabel = words.filter;
  status.role = "status";
  input.addEventListener("input", () => {
    const text = input.value.trim();
    for (const row of rows) row.hidden = ![...row.cells].some((cell) => folded(cell.textContent).includes(folded(text)));
    const values = { text, shown: rows.filter((row) => !row.hidden).length, total: rows.length };
    const sentence = values.shown ? words.filtered : words.none;
    status.textContent = text && sentence.replace(/#(text|shown|total)/g, (_, name) => values[name]);
  });
  table.parentElement.before(input, status);
}

for (const table of document.querySelectorAll("table.data")) {
  const rows = [...table.tBodies[0].rows];
  const heads = [...table.tHead.rows[0].cells];
  for (const head of rows.length > 1 ? heads : []) {
    asButton(head);
    head.addEventListener("click", () => sortBy(table, head));
  }
  // On a phone these rows are cards, whose values need their own labels.
  for (const cell of table.closest(".criteria, .headline, .runs") ? table.querySelectorAll("td") : []) {
    cell.dataset.head = heads[cell.cellIndex].textContent;
  }
  if (rows.length > 40) table.closest(".table")?.classList.add("long");
  if (rows.length >= 10 && !table.closest(".pair")) addFilter(table, rows);
}
