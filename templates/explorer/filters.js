// The side panel: counts, the threshold, slices, baselines, classes and kinds of error.
(() => {
  const { run, model, byId, className, element, number, rate, say } = explorer;
  const MOST_CLASSES = 2000;

  const span = (text, properties = {}) => element("span", properties, text);
  const heading = (...texts) =>
    element("div", { className: "muted small" }, ...texts.map((text) => span(text)));

  function choice(key, value, ...children) {
    const isChosen = explorer.parameters().get(key) === value;
    const button = element("button", { type: "button" }, ...children);
    button.setAttribute("aria-pressed", isChosen);
    button.dataset[key] = value;
    button.onclick = () => explorer.change({ [key]: isChosen ? null : value });
    return button;
  }

  function showCounts({ filter, totals, isDecided }) {
    const focus = filter.class ?? model.positive;
    const sum = (values) => (focus === null ? values.reduce((a, b) => a + b, 0) : values[focus]);
    const [tp, fp, fn] = [totals.tp, totals.fp, totals.fn].map(sum);
    const parts = (name, text) => [span(say(name)), element("b", {}, text)];
    const rates = { precision: tp / (tp + fp), recall: tp / (tp + fn) };
    const counts = Object.entries({ tp, fp, fn }).map(([name, count]) =>
      Object.assign(choice("outcome", name, ...parts(name, number(count))), {
        title: say(`${name}_in_full`),
        disabled: !isDecided,
      }),
    );
    byId("counts").replaceChildren(
      ...counts,
      ...Object.entries(rates).map(([name, value]) =>
        element("div", { id: name }, ...parts(name, rate(value))),
      ),
    );
    const scope = focus === null ? say("all_classes") : say("one_class", { name: className(focus) });
    const notes = [isDecided ? say(`counted_${run.counts}`, { scope }) : say("no_threshold")];
    if (filter.score !== null) {
      notes.push(say(model.hasClassThresholds ? "class_thresholds_replaced" : "threshold_moved"));
    }
    byId("counts-note").textContent = notes.join(" ");
  }

  function showClasses({ totals }) {
    const sign = run.lowerIsBetter ? -1 : 1;
    const order = (entry) => (entry.value === null ? Number.MAX_VALUE : sign * entry.value);
    const classes = run.classes
      .map((entry, index) => ({ ...entry, errors: totals.fp[index] + totals.fn[index] }))
      .sort((a, b) => order(a) - order(b))
      .slice(0, MOST_CLASSES);
    byId("classes").replaceChildren(
      heading(say("class"), say("in_report", { metric: run.classMetric }), say("errors")),
      ...classes.map(({ name, value, errors }) => {
        const cells = [span(name, { title: name }), span(rate(value, 3)), span(number(errors))];
        return choice("class", name, ...cells);
      }),
    );
  }

  function showKinds({ kinds }) {
    byId("kinds").replaceChildren(
      heading("", say("at_threshold"), say("at_any_score")),
      ...run.kinds.map(({ code, label, isReported }, index) => {
        const all = span(isReported ? number(kinds[index].all) : "", { className: "muted" });
        return choice("kind", code, span(label), span(number(kinds[index].now)), all);
      }),
    );
  }

  function select(key, label, unset, options) {
    const control = element("select", { name: key }, element("option", { value: "" }, unset));
    control.append(...options.map(([value, text]) => element("option", { value }, text)));
    control.onchange = () => explorer.change({ [key]: control.value || null });
    return element("label", { className: "field" }, label, control);
  }

  // The page follows the slider as it moves, and the address when it is let go.
  function setUpSlider() {
    let [low, high] = [Infinity, -Infinity];
    for (const score of model.score) {
      if (!Number.isFinite(score)) continue;
      [low, high] = [Math.min(low, score), Math.max(high, score)];
    }
    const isProbability = low >= 0 && high <= 1;
    const range = isProbability ? { min: 0, max: 1, step: 0.01 } : { min: low, max: high, step: "any" };
    const slider = Object.assign(byId("score"), range);
    slider.min = model.lowestThreshold ?? range.min;
    slider.oninput = () => explorer.preview({ score: slider.value });
    slider.onchange = () => explorer.change({ score: slider.value });
  }

  function setUpFilters() {
    byId("score-filter").hidden = !model.hasSlider;
    if (model.hasSlider) setUpSlider();
    byId("id").oninput = (event) => explorer.change({ id: event.target.value || null }, "typing");
    byId("kind-filter").hidden = run.kinds.length === 0;
    for (const id of ["counts", "counts-note", "class-filter"]) byId(id).hidden = !explorer.hasClasses;
    const selects = run.slices.map(({ name, values, labels }) => {
      const options = values.map((value, index) => [value, labels[index]]);
      return select(`slice.${name}`, name, say("all"), options);
    });
    if (run.baselines.length) {
      const options = run.baselines.map((name) => [name, name]);
      selects.push(select("baseline", say("baseline"), say("no_class"), options));
    }
    byId("selects").append(...selects, element("div", { id: "changes", className: "tiles two" }));
    // On a phone the filters start folded, so that the first screen shows samples.
    const isWide = matchMedia("(min-width: 761px)");
    isWide.onchange = () => byId("filters").toggleAttribute("open", isWide.matches);
    isWide.onchange();
  }

  function thresholdText(moved) {
    if (moved === null && model.hasClassThresholds) return say("by_class");
    const threshold = moved ?? model.threshold;
    return threshold === null ? say("no_class") : Number(threshold.toPrecision(6));
  }

  function showFilters(found) {
    const parameters = explorer.parameters();
    byId("score").value = found.filter.score ?? model.threshold ?? byId("score").min;
    byId("score-value").textContent = thresholdText(found.filter.score);
    byId("id").value = parameters.get("id") ?? "";
    for (const control of document.querySelectorAll("#selects select")) {
      control.value = parameters.get(control.name) ?? "";
    }
    const changes = Object.entries(found.changes ?? {}).map(([name, count]) =>
      choice("change", name, span(say(name)), element("b", {}, number(count))),
    );
    byId("changes").replaceChildren(...changes);
    showCounts(found);
    showClasses(found);
    showKinds(found);
  }

  Object.assign(explorer, { setUpFilters, showFilters });
})();
