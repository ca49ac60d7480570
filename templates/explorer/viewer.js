// One sample enlarged, with its toggles, its table of items and the keys that step through.
(() => {
  const { run, model, byId, className, element, inPixels, itemsOf, number, say } = explorer;
  const { markBox, measured, rate, standsFor, NONE } = explorer;
  const MOST_ROWS = 200;
  const PANELS = ["truth", "predicted", "baseline", "overlay"];
  const KEYS = { t: "truth", p: "predicted", b: "baseline", d: "overlay", l: "names", c: "byClass" };
  const show = { truth: true, predicted: true, baseline: true, names: true };
  // A label map has no outlines to tell its classes apart, so its errors get a panel of their own.
  Object.assign(show, { overlay: inPixels, byClass: inPixels });
  const dialog = byId("viewer");
  let current = null;

  function select(items, i) {
    current.selected = i === NONE ? null : { items, i };
    const isSelected = (own, item) => own === items && [item.i, item.partner?.i].includes(i);
    explorer.highlight((shape) => isSelected(shape.items, shape.item));
    for (const { row, own, item } of current.rows) {
      row.classList.toggle("selected", isSelected(own, item));
    }
  }

  function onShape(shape) {
    select(shape?.items, shape ? standsFor(shape.item).i : NONE);
    if (matchMedia("(min-width: 761px)").matches) {
      dialog.querySelector("tr.selected")?.scrollIntoView({ block: "nearest" });
    }
  }

  function onRow(items, i) {
    const isAgain = current.selected?.items === items && current.selected.i === i;
    select(items, isAgain ? NONE : i);
    explorer.zoomTo(isAgain ? null : explorer.outlineOf(items, i, current.drawing)?.box);
    byId("stage").scrollIntoView({ block: "nearest" });
  }

  // A missed object or label has a score if it was predicted below the threshold.
  function scoreOf({ score, answer, state }) {
    if (Number.isNaN(score)) return "";
    const isBelow = answer === NONE && state === "wrong";
    return isBelow ? say("too_low", { score: rate(score, 3) }) : rate(score, 3);
  }

  // The table's columns, each as its heading and the text of its cell.
  function columnsOf(items) {
    if (explorer.hasValues) {
      const value = ({ i }) => measured(items.value[i]);
      if (Number.isNaN(items.trueValue[0])) return { value };
      return { truth: ({ i }) => measured(items.trueValue[i]), predicted: value };
    }
    const columns = {
      truth: (item) => className(item.truth === NONE ? (item.partner ?? item).truth : item.truth),
      predicted: (item) => className(item.answer),
    };
    if (inPixels) columns.pixels = (item) => number(item.weight);
    else if (items.hasScores) columns.score = scoreOf;
    if (run.kinds.length && items === model) {
      columns.kind = ({ i, state }) => (state === "wrong" && run.kinds[items.kind[i]]?.label) || "";
    }
    return columns;
  }

  // What the filter is about comes first, and errors before the rest.
  function rowsOf(items) {
    const { sample, found } = current;
    const chosen = found.filter.class;
    const concerns = ({ i, truth, answer }) =>
      items === model ? found.matches(i) : truth === chosen || answer === chosen;
    const rank = (item) =>
      4 * (item.state !== "ignored") +
      2 * (concerns(item) || concerns(item.partner ?? item)) +
      (item.state === "wrong");
    return itemsOf(items, sample, items === model ? found.filter.score : null)
      .filter((item) => standsFor(item) === item)
      .sort((a, b) => rank(b) - rank(a) || b.weight - a.weight || (b.score || 0) - (a.score || 0));
  }

  function itemTable(items, caption) {
    const [columns, shown] = [columnsOf(items), rowsOf(items)];
    const hasMarks = items === model && !explorer.hasOneItemEach;
    const rows = shown.slice(0, MOST_ROWS).map((item) => {
      const cells = Object.values(columns).map((text) => text(item));
      if (hasMarks) cells.push(markBox({ sample: current.sample, item: item.i }));
      const row = element("tr", { className: item.state }, ...cells.map((c) => element("td", {}, c)));
      row.onclick = ({ target }) => {
        if (target.type !== "checkbox") onRow(items, item.i);
      };
      current.rows.push({ row, own: items, item });
      return row;
    });
    const heads = [...Object.keys(columns), ...(hasMarks ? ["mark"] : [])];
    const head = element("tr", {}, ...heads.map((key) => element("th", {}, say(key))));
    const cut = shown.length > MOST_ROWS ? say("rows_cut", { count: MOST_ROWS }) : "";
    return element("table", {}, element("caption", {}, `${caption} ${cut}`), head, ...rows);
  }

  function showDetails() {
    const { sample, found, drawing, item } = current;
    const notes = explorer.sampleSlices.map((s) => `${s.name}: ${s.labels[s.ofSample[sample]]}`);
    if (item !== NONE && !Number.isNaN(model.suspicion[item])) notes.unshift(explorer.whySuspect(item));
    if (drawing?.plane) notes.push(say("plane", { plane: drawing.plane }));
    const whole = element("label", {}, markBox({ sample, item: NONE }), ` ${say("mark_sample")}`);
    const details = [whole, ...notes.map((note) => element("p", { className: "small" }, note))];
    if (explorer.hasClasses || explorer.hasValues) {
      details.push(itemTable(model, say("this_model")));
      if (found.baseline) details.push(itemTable(found.baseline, run.baselines[found.filter.baseline]));
    }
    byId("details").replaceChildren(...details);
  }

  function toggle(name) {
    show[name] = !show[name];
    showPictures();
  }

  function showPictures() {
    const { sample, found, drawing, selected } = current;
    const hasShapes = explorer.hasBoxes || drawing !== null;
    const offered = hasShapes ? PANELS.filter((name) => name !== "baseline" || found.baseline) : [];
    const panels = offered.filter((name) => show[name]);
    // With every panel turned off, the photograph is shown alone.
    if (!panels.length && run.pictures[sample]?.size) panels.push("photo");
    // With one class chosen, its own pixels are told apart as right and wrong.
    const hasColours = hasShapes && !(inPixels && found.filter.class !== null);
    const toggles = [...offered, ...(hasShapes ? ["names"] : []), ...(hasColours ? ["byClass"] : [])];
    const labels = toggles.map((name) => {
      const box = element("input", { type: "checkbox", name, checked: show[name] });
      box.onchange = () => toggle(name);
      return element("label", {}, box, ` ${say(name === "byClass" ? "class_colours" : name)}`);
    });
    const focused = byId("toggles").querySelector(":focus")?.name;
    byId("toggles").replaceChildren(...labels);
    byId("toggles").querySelector(`[name=${focused}]`)?.focus();
    byId("tools").hidden = !hasShapes && !panels.length;
    const scene = { sample, found, drawing, byClass: hasColours && show.byClass };
    const drawn = explorer.showStage(scene, panels, show.names, onShape);
    const coloured = drawn.filter((panel) => panel.byClass).flatMap((panel) => panel.shapes);
    const classes = [...new Set(coloured.map((shape) => shape.named))].sort((a, b) => a - b);
    byId("legend").replaceChildren(...(hasShapes ? explorer.legend(found, classes) : []));
    select(selected?.items, selected?.i ?? NONE);
  }

  // In the address, an item is its position within its sample.
  function openEntry({ sample, item }, gesture = null) {
    const offset = item === NONE ? null : item - model.starts[sample];
    explorer.change({ open: run.ids[sample], item: offset }, gesture);
  }

  function step(by) {
    const next = current.found.listed[current.position + by];
    if (next) openEntry(next, "stepping");
  }

  function toggleMark() {
    const { sample, selected } = current;
    const target = { sample, item: selected?.items === model ? selected.i : NONE };
    explorer.setMark(target, !explorer.isMarked(target));
  }

  async function showViewer(found) {
    const [address, parameters] = [location.hash, explorer.parameters()];
    const sample = run.ids.indexOf(parameters.get("open"));
    if (sample < 0) {
      dialog.close();
      return;
    }
    const offset = Number.parseInt(parameters.get("item"), 10);
    const hasItem = offset >= 0 && model.starts[sample] + offset < model.starts[sample + 1];
    const item = hasItem ? model.starts[sample] + offset : NONE;
    const position = found.listed.findIndex((e) => e.sample === sample && e.item === item);
    const selected = hasItem ? { items: model, i: item } : null;
    current = { found, sample, item, position, selected, rows: [], drawing: null };
    const drawing = await explorer.drawingOf(sample);
    if (address !== location.hash) return;
    current.drawing = drawing;
    byId("viewer-id").textContent = run.ids[sample];
    byId("viewer-place").textContent =
      position < 0 ? "" : `${number(position + 1)} / ${number(found.listed.length)}`;
    if (!dialog.open) dialog.showModal();
    showDetails();
    explorer.zoomTo(null);
    showPictures();
    byId("details").scrollTop = 0;
  }

  function onKey(event) {
    if (!dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
    // Letters go by the key's position, so that they work while Hangul is being typed too.
    const letter = event.code.replace("Key", "").toLowerCase();
    if (event.key === "ArrowLeft") step(-1);
    else if (event.key === "ArrowRight") step(1);
    else if (["+", "="].includes(event.key)) explorer.zoomBy(2);
    else if (event.key === "-") explorer.zoomBy(0.5);
    else if (event.key === "0") explorer.zoomTo(null);
    else if (letter === "m") toggleMark();
    else if (letter in KEYS) toggle(KEYS[letter]);
  }

  byId("previous").onclick = () => step(-1);
  byId("next").onclick = () => step(1);
  byId("close").onclick = () => explorer.change({ open: null, item: null });
  dialog.oncancel = byId("close").onclick;
  document.addEventListener("keydown", onKey);
  Object.assign(explorer, { showViewer, openEntry });
})();
