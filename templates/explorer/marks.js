// The user's marks, which the browser keeps, and any list as CSV.
// A mark is on one item, or on a whole sample when its item is NONE.
(() => {
  const { run, model, className, element, itemAt, itemsOf, sampleSlices, say, NONE } = explorer;
  const PREFIX = `evalpipe-mark:${run.reportId}:`;
  const COLUMNS = ["id", "truth", "predicted", "score", "errors", "suspect", "marked"];
  const BOX = explorer.hasShapes ? ["box_of", "x", "y", "width", "height"] : [];
  let sampleOf = null;

  // Each mark has a key of its own, so one tab never writes over another's.
  function keyOf({ sample, item }) {
    const isWhole = item === NONE || explorer.hasOneItemEach;
    return PREFIX + JSON.stringify([run.ids[sample], isWhole ? NONE : item - model.starts[sample]]);
  }

  const isMarked = (target) => localStorage.getItem(keyOf(target)) !== null;
  const storedKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

  function allMarks() {
    const marks = storedKeys().map((key) => {
      sampleOf ??= new Map(run.ids.map((id, sample) => [id, sample]));
      const [id, offset] = JSON.parse(key.slice(PREFIX.length));
      const sample = sampleOf.get(id);
      return { sample, item: offset === NONE ? NONE : model.starts[sample] + offset };
    });
    const listed = marks.filter((mark) => mark.sample !== undefined);
    return listed.sort((a, b) => a.sample - b.sample || a.item - b.item);
  }

  function setMark(target, isOn) {
    if (isOn) localStorage.setItem(keyOf(target), "");
    else localStorage.removeItem(keyOf(target));
    showMarks();
  }

  function clearMarks() {
    if (!confirm(say("confirm_clear"))) return;
    for (const key of storedKeys()) localStorage.removeItem(key);
    explorer.refreshMarks();
  }

  function markBox(target) {
    const box = element("input", { type: "checkbox", checked: isMarked(target) });
    box.setAttribute("aria-label", `${say("mark")}: ${run.ids[target.sample]}`);
    box.dataset.mark = keyOf(target);
    box.onchange = () => setMark(target, box.checked);
    return box;
  }

  function showMarks() {
    for (const box of document.querySelectorAll("[data-mark]")) {
      box.checked = localStorage.getItem(box.dataset.mark) !== null;
    }
    const count = allMarks().length;
    document.querySelector("[data-view=marks]").textContent = say("view_marks", { count });
    explorer.byId("clear-marks").disabled = count === 0;
  }

  // Both sides of an item, whichever of them the threshold or the item itself leaves out.
  function sidesOf(i, threshold) {
    const { truth, answer, side } = itemAt(model, i, threshold);
    const predicted = side === explorer.PREDICTED_SIDE ? model.predicted[i] : answer;
    return [truth, predicted].map((own) => (own === NONE ? model.confusedWith[i] : own));
  }

  function whySuspect(i) {
    const [truth, answer] = sidesOf(i, null);
    const fields = { truth: className(truth), predicted: className(answer) };
    if (answer === NONE) return say("suspect_absent", fields);
    if (truth !== NONE) return say("suspect_class", fields);
    const isOnAnother = run.kinds[model.kind[i]]?.code === "class";
    return say(isOnAnother ? "suspect_other" : "suspect_nothing", fields);
  }

  // A spreadsheet would run text that starts like a formula.
  function cell(value = "") {
    if (typeof value === "number") return Number.isNaN(value) ? "" : String(value);
    const text = /^\s*[=+\-@＝＋－＠]/.test(value) ? `'${value}` : value;
    return `"${text.replaceAll('"', '""')}"`;
  }

  const names = (classes) => [...new Set(classes)].filter((c) => c !== NONE).map(className).join("; ");
  const errorsOf = (items) => items.reduce((sum, i) => sum + (i.state === "wrong") * i.weight, 0);

  async function itemFields(i, threshold) {
    if (explorer.hasValues) {
      return { truth: model.trueValue[i], predicted: model.value[i], errors: model.error[i] };
    }
    const [item, [truth, predicted]] = [itemAt(model, i, threshold), sidesOf(i, threshold)];
    const fields = { truth: names([truth]), predicted: names([predicted]), score: item.score };
    fields.errors = errorsOf([item]);
    if (!Number.isNaN(model.suspicion[i])) fields.suspect = whySuspect(i);
    const drawing = explorer.hasBoxes ? null : await explorer.drawingOf(model.sample[i]);
    // A volume's plane is cropped and stretched, so a box in it would mean nothing.
    const box = drawing?.plane ? null : explorer.outlineOf(model, i, drawing)?.box;
    if (!box) return fields;
    const [x, y, width, height] = box.map((value) => Number(value.toPrecision(7)));
    return { ...fields, box_of: ["truth", "prediction"][item.side] ?? "pixels", x, y, width, height };
  }

  function sampleFields(sample, threshold) {
    const items = itemsOf(model, sample, threshold);
    const [truth, predicted] = ["truth", "answer"].map((key) => names(items.map((i) => i[key])));
    return { truth, predicted, errors: errorsOf(items) };
  }

  async function rowOf(target, threshold) {
    const { sample } = target;
    const item = explorer.hasOneItemEach ? sample : target.item;
    const fields = item === NONE ? sampleFields(sample, threshold) : await itemFields(item, threshold);
    Object.assign(fields, { id: run.ids[sample], marked: Number(isMarked(target)) });
    const slices = sampleSlices.map((slice) => slice.values[slice.ofSample[sample]]);
    return [...[...COLUMNS, ...BOX].map((column) => fields[column]), ...slices];
  }

  async function download(name, targets, threshold) {
    const rows = await Promise.all(targets.map((target) => rowOf(target, threshold)));
    rows.unshift([...COLUMNS, ...BOX, ...sampleSlices.map((slice) => slice.name)]);
    const text = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    element("a", { href, download: name }).click();
  }

  explorer.byId("clear-marks").onclick = clearMarks;
  Object.assign(explorer, { allMarks, isMarked, setMark, markBox, showMarks });
  Object.assign(explorer, { sidesOf, whySuspect, download });
})();
