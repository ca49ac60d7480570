// The run's data as typed columns, and the few helpers that every part of the page uses.
(() => {
  const TYPES = { int8: Int8Array, int32: Int32Array, float32: Float32Array, float64: Float64Array };
  const NONE = -1;
  const run = explorerData["data/run"];

  function unpack({ type, base64 }) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    return new TYPES[type](bytes.buffer);
  }

  function unpackAll(columns) {
    return Object.fromEntries(Object.entries(columns).map(([name, v]) => [name, unpack(v)]));
  }

  // Items come in order of sample: those of sample s run from starts[s] to starts[s + 1].
  // `number` is 0 for the model, and counts the baselines from 1.
  function modelFrom({ columns, slices, ...facts }, number) {
    const model = { ...unpackAll(columns), ...facts, slices: unpackAll(slices), number };
    model.starts = new Int32Array(run.size + 1);
    for (const sample of model.sample) model.starts[sample + 1]++;
    for (let s = 0; s < run.size; s++) model.starts[s + 1] += model.starts[s];
    return model;
  }

  const loaded = new Map();

  function load(name, prepare = (content) => content) {
    if (!loaded.has(name)) {
      const content = new Promise((resolve, reject) => {
        const script = element("script", { src: `${name}.js`, onerror: reject });
        script.onload = () => resolve(prepare(explorerData[name]));
        document.head.append(script);
      });
      loaded.set(name, content);
    }
    return loaded.get(name);
  }

  const baseline = (index) => load(`data/baseline-${index + 1}`, (c) => modelFrom(c, index + 1));
  const drawingOf = async (sample) =>
    run.pictures[sample]?.shapes ? load(`pictures/${sample}`) : null;

  // Children are appended as nodes or as text, so no user's text is ever read as markup.
  function element(tag, properties = {}, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children.filter((child) => child !== null));
    return node;
  }

  function number(value) {
    if (Number.isNaN(value)) return say("undefined");
    const digits = value < 1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 2 };
    return value.toLocaleString("en-US", digits);
  }

  // Rounding never makes a value look perfect, or zero.
  function rate(value, digits = 4) {
    if (value === null || Number.isNaN(value)) return say("undefined");
    const rounded = Number(value.toFixed(digits));
    const misleads = rounded !== value && (rounded === 0 || rounded === 1);
    return misleads && digits < 12 ? rate(value, digits + 1) : value.toFixed(digits);
  }

  function measured(value) {
    const text = value.toLocaleString("en-US", { maximumSignificantDigits: 6 });
    return run.unit ? `${text} ${run.unit}` : text;
  }

  // As in the reports' wording, {count:error|errors} is the word that agrees with a number.
  function say(key, fields = {}) {
    return run.words[key].replace(/\{(\w+)(?::([^|}]*)\|([^}]*))?\}/g, (_, name, one, many) => {
      if (many !== undefined) return fields[name] === 1 ? one : many;
      return typeof fields[name] === "number" ? number(fields[name]) : fields[name];
    });
  }

  const model = modelFrom(explorerData["data/model"], 0);
  run.frames = unpackAll(run.frames);
  for (const slice of run.slices) slice.ofSample &&= unpack(slice.ofSample);
  const inPixels = run.counts === "pixels";
  const hasObjects = "partner" in model;

  Object.assign(explorer, {
    run,
    model,
    baseline,
    drawingOf,
    element,
    number,
    rate,
    measured,
    say,
    byId: (id) => document.getElementById(id),
    className: (index) => (index === NONE ? say("no_class") : run.classes[index].name),
    sampleSlices: run.slices.filter((slice) => slice.ofSample),
    hasBoxes: "x" in model,
    hasValues: "value" in model,
    hasClasses: run.classes.length > 0,
    hasObjects,
    inPixels,
    hasShapes: hasObjects || inPixels,
    hasOneItemEach: !hasObjects && !inPixels && model.starts.every((start, s) => start === s),
    NONE,
    IGNORED: run.kinds.length,
    TRUTH_SIDE: 0,
    PREDICTED_SIDE: 1,
  });
})();
