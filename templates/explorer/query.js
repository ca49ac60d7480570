// From the filter in the URL to the counts and the listed samples. Nothing here touches the page.
(() => {
  const { run, model, NONE, PREDICTED_SIDE } = explorer;
  const WIDTH = run.classes.length + 1;

  function readFilter(parameters) {
    const classOf = (key) => run.classes.findIndex((entry) => entry.name === parameters.get(key));
    const found = (index) => (index === NONE ? null : index);
    const oneOf = (key, names) => names.find((name) => name === parameters.get(key)) ?? null;
    const score = Number.parseFloat(parameters.get("score"));
    const slices = run.slices
      .map((slice) => [slice, slice.values.indexOf(parameters.get(`slice.${slice.name}`))])
      .filter(([, value]) => value !== NONE);
    const isAllowed = model.hasSlider && score >= (model.lowestThreshold ?? -Infinity);
    return {
      view: oneOf("view", ["confusions", "suspects", "marks"]) ?? "samples",
      class: found(classOf("class")),
      kind: found(run.kinds.findIndex((kind) => kind.code === parameters.get("kind"))),
      outcome: oneOf("outcome", ["tp", "fp", "fn"]),
      pair: parameters.has("truth") ? [classOf("truth"), classOf("predicted")] : null,
      score: isAllowed ? score : null,
      id: (parameters.get("id") ?? "").toLowerCase(),
      sampleSlices: slices.filter(([slice]) => slice.ofSample),
      objectSlices: slices.filter(([slice]) => !slice.ofSample),
      baseline: found(run.baselines.indexOf(parameters.get("baseline"))),
      change: oneOf("change", ["improved", "worsened"]),
    };
  }

  const decides = (items, threshold) => items.hasDecisions || threshold !== null;

  // As in the run, a 0.7 of 32 or 16 bits meets the threshold 0.7, although it is a little lower.
  const meets = (score, threshold) =>
    score >= threshold || score === Math.fround(threshold) || score === Math.f16round?.(threshold);

  // Until the slider moves, the run's own decision stands, so the counts are the report's.
  // Without any threshold, nothing is an error.
  function answerOf(items, i, threshold) {
    if (!decides(items, threshold)) return items.truth[i];
    const isFixed = threshold === null || Number.isNaN(items.score[i]);
    const isTaken = isFixed ? items.taken[i] === 1 : meets(items.score[i], threshold);
    return isTaken ? items.predicted[i] : items.otherwise[i];
  }

  function hasOutcome(outcome, truth, answer, focus) {
    const name = outcome === "fp" ? answer : truth;
    const concerns = focus === null ? name !== NONE : name === focus;
    return concerns && (truth === answer) === (outcome === "tp");
  }

  // An item without a value, such as a detection on nothing, is in every slice of that column.
  function isInSlices(items, i, filter) {
    for (const [slice, value] of filter.objectSlices) {
      const own = items.slices[slice.name]?.[i] ?? NONE;
      if (own !== NONE && own !== value) return false;
    }
    return true;
  }

  // The weight of one sample's errors that concern the chosen class.
  function errorsIn(items, sample, filter, threshold) {
    if (explorer.hasValues) return items.error[items.starts[sample]];
    let wrong = 0;
    for (let i = items.starts[sample]; i < items.starts[sample + 1]; i++) {
      const truth = items.truth[i];
      const answer = answerOf(items, i, threshold);
      const concerns = filter.class === null || truth === filter.class || answer === filter.class;
      if (truth !== answer && concerns && isInSlices(items, i, filter)) wrong += items.weight[i];
    }
    return wrong;
  }

  // The item's cell in the confusion matrix, or NONE where another item holds it or it has none.
  // Which objects are confused is known only at the run's own threshold.
  function cellOf(i, filter) {
    const truth = model.truth[i];
    const answer = answerOf(model, i, explorer.hasObjects ? null : filter.score);
    const other = model.confusedWith[i];
    if (truth === NONE && answer === NONE) return NONE;
    if (model.side[i] === PREDICTED_SIDE && other !== NONE) return NONE;
    return (truth + 1) * WIDTH + (answer === NONE ? other : answer) + 1;
  }

  function passes(sample, filter) {
    for (const [slice, value] of filter.sampleSlices) {
      if (slice.ofSample[sample] !== value) return false;
    }
    return !filter.id || run.ids[sample]?.toLowerCase().includes(filter.id);
  }

  function matcher(filter) {
    const { class: chosen, kind, outcome, pair, score, view } = filter;
    const focus = chosen ?? model.positive;
    const cell = pair && (pair[0] + 1) * WIDTH + pair[1] + 1;
    return (i) => {
      if (model.weight[i] === 0 || !isInSlices(model, i, filter)) return false;
      const truth = model.truth[i];
      const answer = answerOf(model, i, score);
      if (view === "suspects" && Number.isNaN(model.suspicion[i])) return false;
      if (pair ? cellOf(i, filter) !== cell : truth === NONE && answer === NONE) return false;
      const labelled = view === "suspects" && truth === NONE ? model.confusedWith[i] : truth;
      if (chosen !== null && labelled !== chosen && answer !== chosen) return false;
      if (kind !== null && (model.kind[i] !== kind || truth === answer)) return false;
      return outcome === null || hasOutcome(outcome, truth, answer, focus);
    };
  }

  // Adds one sample to the counts, and gives its entry for the list.
  function tally(sample, found) {
    const { filter, totals, kinds, cells } = found;
    const entry = { sample, wrong: 0, all: 0, suspicion: -Infinity, suspect: NONE, matched: false };
    for (let i = model.starts[sample]; i < model.starts[sample + 1]; i++) {
      const weight = model.weight[i];
      if (weight === 0 || !isInSlices(model, i, filter)) continue;
      const truth = model.truth[i];
      const answer = answerOf(model, i, filter.score);
      if (truth !== NONE) totals[truth === answer ? "tp" : "fn"][truth] += weight;
      if (truth !== answer && answer !== NONE) totals.fp[answer] += weight;
      const isChosen = filter.class === null || truth === filter.class;
      if (isChosen || answer === filter.class) entry.all += weight;
      const kind = kinds[model.kind[i]];
      if (kind && (isChosen || model.predicted[i] === filter.class)) {
        kind.all += weight;
        if (truth !== answer) kind.now += weight;
      }
      const cell = filter.view === "confusions" ? cellOf(i, filter) : NONE;
      if (cell !== NONE) cells.set(cell, (cells.get(cell) ?? 0) + weight);
      if (!found.matches(i)) continue;
      entry.matched = true;
      if (truth !== answer) entry.wrong += weight;
      if (model.suspicion[i] > entry.suspicion) {
        entry.suspicion = model.suspicion[i];
        entry.suspect = i;
      }
    }
    if (explorer.hasValues) entry.wrong = errorsIn(model, sample, filter, null);
    return entry;
  }

  function query(filter, baseline) {
    const isDecided = decides(model, filter.score);
    const byClass = () => new Float64Array(run.classes.length).fill(isDecided ? 0 : Number.NaN);
    const bySuspicion = filter.view === "suspects";
    const ofItems = [filter.class, filter.kind, filter.outcome, filter.pair];
    const found = {
      filter,
      baseline,
      isDecided,
      matches: matcher(filter),
      needsItem: bySuspicion || filter.objectSlices.length > 0 || ofItems.some((v) => v !== null),
      totals: { tp: byClass(), fp: byClass(), fn: byClass() },
      kinds: run.kinds.map(() => ({ now: isDecided ? 0 : Number.NaN, all: 0 })),
      cells: new Map(),
      changes: baseline?.hasDecisions && isDecided ? { improved: 0, worsened: 0 } : null,
      listed: [],
    };
    for (let sample = 0; sample < run.size; sample++) {
      if (!passes(sample, filter)) continue;
      const entry = tally(sample, found);
      // The samples past the last id are sums of those that the explorer does not list.
      if (sample >= run.ids.length || (found.needsItem && !entry.matched)) continue;
      if (found.changes) {
        entry.before = errorsIn(baseline, sample, filter, null);
        entry.now = errorsIn(model, sample, filter, filter.score);
        const change = entry.now < entry.before ? "improved" : "worsened";
        const isSame = entry.now === entry.before;
        if (!isSame) found.changes[change]++;
        if (filter.change && (isSame || change !== filter.change)) continue;
      }
      found.listed.push(entry);
    }
    const first = (entry) => {
      if (bySuspicion) return entry.suspicion;
      return found.changes && filter.change ? Math.abs(entry.before - entry.now) : entry.wrong;
    };
    found.listed.sort(
      (a, b) => first(b) - first(a) || b.suspicion - a.suspicion || a.sample - b.sample,
    );
    found.matrix = [...found.cells].map(([cell, count]) => ({
      truth: Math.floor(cell / WIDTH) - 1,
      predicted: (cell % WIDTH) - 1,
      count,
    }));
    return found;
  }

  function itemAt(items, i, threshold) {
    const [truth, side, isDecided] = [items.truth[i], items.side[i], decides(items, threshold)];
    const undecided = side === PREDICTED_SIDE ? items.predicted[i] : NONE;
    const answer = isDecided ? answerOf(items, i, threshold) : undecided;
    let state = truth === answer ? "right" : "wrong";
    if (!isDecided) state = "undecided";
    if (items.kind[i] === explorer.IGNORED) state = "ignored";
    return { i, truth, answer, state, side, score: items.score[i], weight: items.weight[i] };
  }

  // What to draw for one sample: its truth, and the predictions that meet the threshold.
  // An object and the prediction that found or confused it are each other's `partner`.
  function itemsOf(items, sample, threshold) {
    const shown = new Map();
    for (let i = items.starts[sample]; i < items.starts[sample + 1]; i++) {
      const item = itemAt(items, i, threshold);
      const isTruth = item.truth !== NONE && item.side !== PREDICTED_SIDE;
      if (isTruth || item.answer !== NONE || !explorer.hasClasses) shown.set(i, item);
    }
    for (const item of shown.values()) {
      const object = items.partner?.[item.i] ? shown.get(item.i + items.partner[item.i]) : null;
      if (object?.state === item.state && !object.partner) {
        [item.partner, object.partner] = [object, item];
      }
    }
    return [...shown.values()];
  }

  // A pair is listed once: a match as its object, and a confusion as its prediction.
  function standsFor(item) {
    const isListed = (item.side === PREDICTED_SIDE) === (item.state === "wrong");
    return item.partner && !isListed ? item.partner : item;
  }

  Object.assign(explorer, { readFilter, query, itemAt, itemsOf, standsFor });
})();
