// The main area: its tabs, the filters in force, and the samples as cards or as a table.
(() => {
  const { run, model, byId, className, element, measured, number, rate, say } = explorer;
  const { markBox, NONE } = explorer;
  const PAGE = 60;
  const hasPictures = explorer.hasBoxes || Object.keys(run.pictures).length > 0;
  const views = [
    "samples",
    ...(explorer.hasClasses ? ["confusions"] : []),
    ...(model.suspicion.some((value) => !Number.isNaN(value)) ? ["suspects"] : []),
    "marks",
  ];

  const withScore = (text, score) => (Number.isNaN(score) ? text : `${text} (${rate(score, 3)})`);

  // What the model and the baseline said of a sample that is a single item.
  function answersFor(sample, { filter, baseline, isDecided }) {
    const answerOf = (items, threshold) => {
      if (explorer.hasValues) return measured(items.value[sample]);
      const { answer, score } = explorer.itemAt(items, sample, threshold);
      return withScore(className(answer), score);
    };
    if (!explorer.hasValues && !explorer.hasClasses) return "";
    if (!isDecided) return withScore(className(model.truth[sample]), model.score[sample]);
    const truth = explorer.hasValues ? model.trueValue[sample] : model.truth[sample];
    const sides = Number.isNaN(truth) ? [] : [(explorer.hasValues ? measured : className)(truth)];
    const text = [...sides, answerOf(model, filter.score)].join(" → ");
    return baseline ? `${text} · ${say("baseline")}: ${answerOf(baseline, null)}` : text;
  }

  function summaryOf(entry, found) {
    const { sample, item } = entry;
    if (item !== NONE && !Number.isNaN(model.suspicion[item])) {
      return withScore(explorer.whySuspect(item), model.score[item]);
    }
    if (item !== NONE) {
      return withScore(explorer.sidesOf(item, null).map(className).join(" → "), model.score[item]);
    }
    if (explorer.hasOneItemEach) return answersFor(sample, found);
    if (found.filter.view === "marks") return say("whole_sample");
    if (!found.isDecided) return "";
    const count = found.changes ? entry.now : entry.wrong;
    const text = say(explorer.inPixels ? "wrong_pixels" : "error_count", { count, all: entry.all });
    return found.changes ? `${text} · ${say("baseline")}: ${number(entry.before)}` : text;
  }

  function opener(entry, ...children) {
    const onclick = () => explorer.openEntry(entry);
    return element("button", { type: "button", className: "open", onclick }, ...children);
  }

  function pictureOf({ sample, item }, found) {
    const isDrawn = explorer.hasBoxes || sample in run.pictures;
    const holder = element("span", { className: "thumbnail muted" }, isDrawn ? "" : say("no_picture"));
    if (!isDrawn) return holder;
    const about = item === NONE ? found : { ...found, needsItem: true, matches: (i) => i === item };
    explorer.drawingOf(sample).then((drawing) => {
      holder.append(explorer.drawPanel({ sample, found: about, drawing }, "overlay").svg);
    });
    return holder;
  }

  function card(entry, found) {
    const name = element("b", { title: run.ids[entry.sample] }, run.ids[entry.sample]);
    const summary = element("span", { className: "summary" }, summaryOf(entry, found));
    const body = opener(entry, pictureOf(entry, found), name, summary);
    return element("div", { className: "sample card" }, body, markBox(entry));
  }

  function row(entry, found) {
    const cells = [markBox(entry), opener(entry, run.ids[entry.sample]), summaryOf(entry, found)];
    for (const slice of explorer.sampleSlices) cells.push(slice.labels[slice.ofSample[entry.sample]]);
    const className = entry.wrong && explorer.hasClasses ? "sample wrong" : "sample";
    return element("tr", { className }, ...cells.map((cell) => element("td", {}, cell)));
  }

  function summaryHeading({ isDecided, filter }) {
    if (!explorer.hasOneItemEach) return say(filter.view === "samples" ? "errors" : "class");
    if (explorer.hasValues && Number.isNaN(model.trueValue[0])) return say("value");
    return say(isDecided ? "truth_to_prediction" : "truth_and_score");
  }

  function showSamples(found) {
    let holder = element("div", { className: "cards" });
    let content = holder;
    if (!hasPictures) {
      const slices = explorer.sampleSlices.map((slice) => slice.name);
      const heads = [say("mark"), say("id"), summaryHeading(found), ...slices];
      const head = element("tr", {}, ...heads.map((text) => element("th", {}, text)));
      holder = element("tbody");
      content = element("table", {}, element("thead", {}, head), holder);
    }
    const nothing = say(found.filter.view === "marks" ? "no_marks" : "nothing_matches");
    byId("content").replaceChildren(found.listed.length ? content : nothing);
    byId("more").onclick = () => {
      const next = found.listed.slice(holder.children.length, holder.children.length + PAGE);
      holder.append(...next.map((entry) => (hasPictures ? card : row)(entry, found)));
      byId("more").hidden = holder.children.length === found.listed.length;
    };
    byId("more").onclick();
  }

  function chipText(key, value, parameters) {
    if (key === "truth") {
      return [value, parameters.get("predicted")].map((n) => n || className(NONE)).join(" → ");
    }
    if (key === "kind") return run.kinds.find((kind) => kind.code === value)?.label ?? value;
    if (key === "outcome" || key === "change") return run.words[value] ?? value;
    if (key === "score") return `${say("threshold")}: ${Number(Number(value).toPrecision(6))}`;
    return `${key.startsWith("slice.") ? key.slice("slice.".length) : (run.words[key] ?? key)}: ${value}`;
  }

  function showChips({ filter }) {
    const parameters = explorer.parameters();
    const shown = [...parameters].filter(([key]) => !["view", "open", "item", "predicted"].includes(key));
    const chips = shown.map(([key, value]) => {
      const cleared = key === "truth" ? { truth: null, predicted: null } : { [key]: null };
      const properties = { type: "button", className: "chip", onclick: () => explorer.change(cleared) };
      return element("button", properties, `${chipText(key, value, parameters)} ×`);
    });
    byId("active").replaceChildren(...(filter.view === "marks" ? [] : chips));
  }

  function tab(name, isChosen) {
    const onclick = () => explorer.change({ view: name === "samples" ? null : name });
    const button = element("button", { type: "button", onclick }, say(`view_${name}`, { count: 0 }));
    button.setAttribute("aria-pressed", isChosen);
    button.dataset.view = name;
    return button;
  }

  function showListing(found) {
    const { view, score } = found.filter;
    const [isMatrix, isMarks] = [view === "confusions", view === "marks"];
    const counts = { count: found.listed.length, all: run.total };
    byId("views").replaceChildren(...views.map((name) => tab(name, name === view)));
    byId("total").textContent = say(isMarks ? "marks_listed" : "listed", counts);
    byId("clear-marks").hidden = !isMarks;
    byId("more").hidden = true;
    byId("export").onclick = () =>
      isMarks
        ? explorer.download("marks.csv", explorer.allMarks(), null)
        : explorer.download("selection.csv", found.listed, score);
    const hasLegend = explorer.hasShapes && hasPictures && !isMatrix;
    byId("list-legend").replaceChildren(...(hasLegend ? explorer.legend(found) : []));
    const notes = isMatrix ? explorer.showMatrix(found) : [];
    if (!isMatrix) showSamples(found);
    if (view === "suspects") notes.push(say("suspects_note"));
    if (run.ids.length < run.total && !isMarks) {
      notes.push(say("worst_only", { count: run.ids.length, all: run.total }));
    }
    byId("view-note").textContent = notes.join(" ");
    explorer.showMarks();
  }

  Object.assign(explorer, { showListing, showChips });
})();
