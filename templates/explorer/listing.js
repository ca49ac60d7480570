// The main area: samples as cards or as a table, and the confusion matrix.
(() => {
  const { run, model, byId, className, element, inPixels, itemsOf, number, say } = explorer;
  const PAGE = 60;
  const MOST_MATRIX_CLASSES = 24;
  const hasPictures = explorer.hasBoxes || Object.keys(run.pictures).length > 0;
  const hasSuspects = model.suspicion.some((value) => !Number.isNaN(value));

  const amount = (errors) => (inPixels ? `${number(100 * errors)}%` : number(errors));

  function summaryOf(entry, found) {
    if (found.filter.view === "suspects") {
      return `${explorer.whySuspect(entry.suspect)} (${model.score[entry.suspect].toFixed(3)})`;
    }
    const items = itemsOf(model, entry.sample, found.filter.score);
    if (run.counts === "samples" && items.length === 1) {
      const [{ truth, answer, score }] = items;
      const parts = [`${className(truth)} → ${className(answer)}`];
      if (!Number.isNaN(score)) parts.push(`(${score.toFixed(3)})`);
      const [theirs] = found.baseline ? itemsOf(found.baseline, entry.sample, null) : [];
      if (theirs) parts.push(`· ${say("baseline")}: ${className(theirs.answer)}`);
      return parts.join(" ");
    }
    if (found.baseline) {
      return say("before_and_now", { before: amount(entry.before), now: amount(entry.now) });
    }
    return say(inPixels ? "wrong_pixels" : "error_count", { count: amount(entry.wrong) });
  }

  function markBox(sample) {
    const box = element("input", { type: "checkbox", checked: explorer.marks.has(sample) });
    box.setAttribute("aria-label", `${say("mark")}: ${run.ids[sample]}`);
    box.dataset.mark = sample;
    box.onchange = () => explorer.setMark(sample, box.checked);
    return box;
  }

  function opener(sample, ...children) {
    const onclick = () => explorer.change({ open: run.ids[sample] });
    return element("button", { type: "button", className: "open", onclick }, ...children);
  }

  function card(entry, found) {
    const { sample } = entry;
    const show = inPixels ? { errors: true } : { truth: true, predicted: true };
    const isDrawn = explorer.hasBoxes || sample in run.pictures;
    const picture = isDrawn
      ? explorer.draw(sample, found, show)
      : element("span", { className: "picture muted" }, say("no_picture"));
    const name = element("b", { title: run.ids[sample] }, run.ids[sample]);
    const summary = element("span", { className: entry.wrong ? "" : "muted" });
    summary.textContent = summaryOf(entry, found);
    const body = opener(sample, picture, name, summary);
    return element("div", { className: "sample card" }, body, markBox(sample));
  }

  function row(entry, found) {
    const cells = [markBox(entry.sample), opener(entry.sample, run.ids[entry.sample])];
    cells.push(summaryOf(entry, found));
    for (const slice of Object.values(run.slices)) {
      cells.push(slice.labels[slice.ofSample[entry.sample]]);
    }
    const className = entry.wrong ? "sample wrong" : "sample";
    return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
  }

  function showSamples(found) {
    let holder = element("div", { className: "cards" });
    let content = holder;
    if (!hasPictures) {
      const heads = [say("mark"), "ID", say("truth_to_prediction"), ...Object.keys(run.slices)];
      const head = element("tr", {}, ...heads.map((text) => element("th", {}, text)));
      holder = element("tbody");
      content = element("table", {}, element("thead", {}, head), holder);
    }
    byId("content").replaceChildren(found.listed.length ? content : say("nothing_matches"));
    byId("more").onclick = () => {
      const next = found.listed.slice(holder.children.length, holder.children.length + PAGE);
      holder.append(...next.map((entry) => (hasPictures ? card : row)(entry, found)));
      byId("more").hidden = holder.children.length === found.listed.length;
    };
    byId("more").onclick();
  }

  // Every class while they fit; otherwise those in the largest confusions, the chosen one's first.
  function matrixClasses({ matrix, filter }) {
    const shown = new Set(run.classes.length <= MOST_MATRIX_CLASSES ? run.classes.keys() : []);
    const concerns = (cell) => Number(cell.truth === filter.class || cell.predicted === filter.class);
    const confusions = matrix.filter((cell) => cell.truth !== cell.predicted);
    confusions.sort((a, b) => concerns(b) - concerns(a) || b.count - a.count);
    for (const index of confusions.flatMap((cell) => [cell.truth, cell.predicted])) {
      if (index >= 0 && shown.size < MOST_MATRIX_CLASSES) shown.add(index);
    }
    return [...shown].sort((a, b) => a - b);
  }

  function showMatrix(found) {
    const classes = matrixClasses(found);
    const along = (side) => (found.matrix.some((c) => c[side] < 0) ? [...classes, -1] : classes);
    const counts = new Map(found.matrix.map((c) => [`${c.truth} ${c.predicted}`, c.count]));
    const inRow = new Map();
    for (const { truth, count } of found.matrix) inRow.set(truth, (inRow.get(truth) ?? 0) + count);
    const nameOf = (index) => (index < 0 ? "" : run.classes[index].name);

    function cell(truth, predicted) {
      const count = counts.get(`${truth} ${predicted}`);
      if (!count) return element("td");
      const pair = { truth: nameOf(truth), predicted: nameOf(predicted) };
      const title = `${className(truth)} → ${className(predicted)}`;
      const button = element("button", { type: "button", title }, number(count));
      button.onclick = () => explorer.change({ ...pair, view: null, class: null });
      button.style.setProperty("--share", (count / inRow.get(truth)) ** 0.6);
      return element("td", { className: truth === predicted ? "right" : "wrong" }, button);
    }

    const columns = along("predicted");
    const heading = (index) => element("th", {}, element("span", {}, className(index)));
    const head = element("tr", {}, element("td"), ...columns.map(heading));
    const rows = along("truth").map((truth) =>
      element("tr", {}, heading(truth), ...columns.map((predicted) => cell(truth, predicted))),
    );
    const table = element("table", { className: "matrix" }, element("thead", {}, head));
    table.append(element("tbody", {}, ...rows));
    byId("content").replaceChildren(table);
    byId("more").hidden = true;
    const notes = [say("matrix_note")];
    if (explorer.hasBoxes) notes.push(say("matrix_fixed"));
    if (run.isWeighted) notes.push(say("matrix_weighted"));
    if (classes.length < run.classes.length) notes.push(say("matrix_cut"));
    return notes.join(" ");
  }

  function showActiveFilters() {
    const shown = [...explorer.parameters()].filter(
      ([key]) => !["view", "open", "predicted"].includes(key),
    );
    const chips = shown.map(([key, value]) => {
      const pair = [value, explorer.parameters().get("predicted")].map((n) => n || className(-1));
      const coded = { kind: run.kinds.find((k) => k.code === value)?.label };
      if (["outcome", "change"].includes(key)) coded[key] = run.words[value];
      const name = key.startsWith("slice.") ? key.slice("slice.".length) : run.words[key];
      const text = key === "truth" ? pair.join(" → ") : (coded[key] ?? `${name ?? key}: ${value}`);
      const cleared = key === "truth" ? { truth: null, predicted: null } : { [key]: null };
      const onclick = () => explorer.change(cleared);
      return element("button", { type: "button", className: "chip", onclick }, `${text} ×`);
    });
    byId("active").replaceChildren(...chips);
  }

  function showListing(found) {
    const { view } = found.filter;
    const views = ["samples", "confusions", ...(hasSuspects ? ["suspects"] : [])];
    const tabs = views.map((name) => {
      const onclick = () => explorer.change({ view: name === "samples" ? null : name });
      const tab = element("button", { type: "button", onclick }, say(`view_${name}`));
      tab.setAttribute("aria-pressed", name === view);
      return tab;
    });
    byId("views").replaceChildren(...tabs);
    byId("total").textContent = say("listed", { count: found.listed.length, all: run.ids.length });
    showActiveFilters();
    let note = view === "suspects" ? say("suspects_note") : "";
    if (view === "confusions") note = showMatrix(found);
    else showSamples(found);
    byId("view-note").textContent = note;
  }

  explorer.showListing = showListing;
})();
