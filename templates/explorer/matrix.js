// The confusion matrix, whose cells open their samples.
(() => {
  const { run, byId, className, element, number, say, NONE } = explorer;
  const MOST_CLASSES = 24;

  // Every class while they fit; otherwise those in the largest confusions, the chosen one's first.
  function classesOf({ matrix, filter }) {
    const shown = new Set(run.classes.length <= MOST_CLASSES ? run.classes.keys() : []);
    const concerns = (cell) => Number(cell.truth === filter.class || cell.predicted === filter.class);
    const confusions = matrix.filter((cell) => cell.truth !== cell.predicted);
    confusions.sort((a, b) => concerns(b) - concerns(a) || b.count - a.count);
    for (const index of confusions.flatMap((cell) => [cell.truth, cell.predicted])) {
      if (index !== NONE && shown.size < MOST_CLASSES) shown.add(index);
    }
    return [...shown].sort((a, b) => a - b);
  }

  // The filters that the matrix does not follow are dropped, so the list holds what the cell counts.
  function openCell(truth, predicted) {
    const nameOf = (index) => (index === NONE ? "" : run.classes[index].name);
    const dropped = ["view", "class", "outcome", "kind", "change"];
    if (explorer.hasObjects) dropped.push("score");
    const changes = Object.fromEntries(dropped.map((key) => [key, null]));
    explorer.change({ ...changes, truth: nameOf(truth), predicted: nameOf(predicted) });
  }

  function tableOf(matrix, classes) {
    const along = (side) => (matrix.some((c) => c[side] === NONE) ? [...classes, NONE] : classes);
    const counts = new Map(matrix.map((c) => [`${c.truth} ${c.predicted}`, c.count]));
    const inRow = new Map();
    for (const { truth, count } of matrix) inRow.set(truth, (inRow.get(truth) ?? 0) + count);

    function cell(truth, predicted) {
      const count = counts.get(`${truth} ${predicted}`);
      if (!count) return element("td");
      const title = `${className(truth)} → ${className(predicted)}`;
      const button = element("button", { type: "button", title }, number(count));
      button.onclick = () => openCell(truth, predicted);
      button.style.setProperty("--strength", `${8 + 70 * (count / inRow.get(truth)) ** 0.6}%`);
      return element("td", { className: truth === predicted ? "right" : "wrong" }, button);
    }

    const columns = along("predicted");
    const heading = (index) => element("th", {}, element("span", {}, className(index)));
    const head = element("tr", {}, element("td"), ...columns.map(heading));
    const rows = along("truth").map((truth) =>
      element("tr", {}, heading(truth), ...columns.map((predicted) => cell(truth, predicted))),
    );
    const parts = [element("thead", {}, head), element("tbody", {}, ...rows)];
    return element("table", { className: "matrix" }, ...parts);
  }

  // Gives the notes that belong above it.
  function showMatrix(found) {
    const { model, hasObjects } = explorer;
    if (!(hasObjects ? model.hasDecisions : found.isDecided)) {
      byId("content").replaceChildren(say("no_matrix"));
      return [];
    }
    const classes = classesOf(found);
    byId("content").replaceChildren(tableOf(found.matrix, classes));
    const notes = [say("matrix_note")];
    if (hasObjects && model.hasSlider) notes.push(say("matrix_fixed"));
    if (run.isWeighted) notes.push(say("matrix_weighted"));
    if (classes.length < run.classes.length) notes.push(say("matrix_cut"));
    return notes;
  }

  explorer.showMatrix = showMatrix;
})();
