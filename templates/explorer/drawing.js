// One way to draw every task: a panel is the photograph, with an SVG path for each item.
// A panel shows the truth, the prediction, the baseline, or the truth and the prediction overlaid.
(() => {
  const { run, model, className, element, inPixels, itemsOf, say } = explorer;
  const { NONE, TRUTH_SIDE, PREDICTED_SIDE } = explorer;
  const MOST_SHAPES = 2000;

  function node(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  // The image's stated size; else its photograph's; else just enough to hold its boxes.
  function frameOf(sample, drawing) {
    const stated = drawing?.frame ?? [run.frames.width?.[sample], run.frames.height?.[sample]];
    if (stated.every(Boolean)) return stated;
    if (run.pictures[sample]?.size) return run.pictures[sample].size;
    const frame = [0, 0];
    for (let i = model.starts[sample]; explorer.hasBoxes && i < model.starts[sample + 1]; i++) {
      frame[0] = Math.max(frame[0], (model.x[i] + model.w[i]) * 1.05);
      frame[1] = Math.max(frame[1], (model.y[i] + model.h[i]) * 1.05);
    }
    return frame.every(Boolean) ? frame : [4, 3];
  }

  // The item's own outline, or else its box. Null for pixels that the picture does not hold.
  function outlineOf(items, i, drawing) {
    const own = drawing?.shapes[items.number]?.[i - items.starts[items.sample[i]]];
    if (!explorer.hasBoxes) return own ?? null;
    const [x, y, w, h] = [items.x[i], items.y[i], items.w[i], items.h[i]];
    return { ...(own ?? { path: `M${x} ${y}h${w}v${h}h${-w}z` }), box: [x, y, w, h] };
  }

  // Whether the filter is about this item. A baseline's items can only be told by their class.
  function isWanted(item, found, panel) {
    const chosen = found.filter.class;
    const pair = [item, item.partner ?? item];
    if (inPixels && chosen !== null && panel !== "overlay") {
      if ((panel === "truth" ? item.truth : item.answer) !== chosen) return false;
    }
    if (panel !== "baseline") return !found.needsItem || pair.some(({ i }) => found.matches(i));
    return chosen === null || pair.some(({ truth, answer }) => [truth, answer].includes(chosen));
  }

  function nameOf(item, named, panel) {
    if (inPixels && panel === "overlay" && item.state === "wrong") {
      return `${className(item.truth)} → ${className(item.answer)}`;
    }
    const hasScore = item.side === PREDICTED_SIDE && !Number.isNaN(item.score);
    return hasScore ? `${className(named)} ${item.score.toFixed(2)}` : className(named);
  }

  // Pixels are on both sides. What the filter is not about fades, and pixels leave a photograph clear.
  function shapesOf({ sample, found, drawing }, panel) {
    const items = panel === "baseline" ? found.baseline : model;
    const shapes = [];
    for (const item of itemsOf(items, sample, items === model ? found.filter.score : null)) {
      const isTruth = item.side === NONE ? panel === "truth" : item.side === TRUTH_SIDE;
      const named = isTruth ? item.truth : item.answer;
      if (panel !== "overlay" && (isTruth !== (panel === "truth") || named === NONE)) continue;
      const [outline, wanted] = [outlineOf(items, item.i, drawing), isWanted(item, found, panel)];
      if (!outline || (inPixels && !wanted && run.pictures[sample].size)) continue;
      const size = inPixels ? item.weight : outline.box[2] * outline.box[3];
      const name = nameOf(item, named, panel);
      shapes.push({ ...outline, items, item, isTruth, named, name, wanted, size });
    }
    const importance = (shape) => 2 * shape.wanted + (shape.item.state === "wrong");
    shapes.sort((a, b) => importance(b) - importance(a) || b.size - a.size);
    return shapes.slice(0, MOST_SHAPES);
  }

  function drawShape(shape, byClass) {
    const { item, isTruth, filled, wanted } = shape;
    const group = node("g", { class: `shape ${item.state} ${isTruth ? "truth" : "predicted"}` });
    group.classList.toggle("faded", !wanted);
    group.classList.toggle("hollow", !filled);
    if (byClass && wanted && item.state !== "ignored") {
      group.style.setProperty("--colour", run.classes[shape.named].colour);
    }
    group.append(node("title", {}, shape.name), node("path", { d: shape.path }));
    if (shape.dots) group.append(node("path", { d: shape.dots, class: "dots" }));
    return group;
  }

  // `scene` has the sample, the query's result, the sample's drawing, and whether to colour by class.
  function drawPanel(scene, panel) {
    const { sample, drawing } = scene;
    const frame = frameOf(sample, drawing);
    const photo = drawing?.plane ? null : run.pictures[sample]?.size;
    // Coordinates in 0..1 have no proportions but their photograph's.
    const [width, height] = photo ?? frame;
    const stretch = [width / frame[0], height / frame[1]];
    const byClass = Boolean(scene.byClass) && panel !== "overlay";
    const svg = node("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" });
    svg.setAttribute("aria-label", run.ids[sample]);
    svg.classList.add("picture", panel, inPixels ? "pixels" : "objects");
    svg.classList.toggle("by-class", byClass);
    svg.classList.toggle("on-photo", Boolean(photo));
    svg.append(node("rect", { width, height, class: "frame" }));
    if (photo) {
      const image = node("image", { href: `pictures/${sample}.jpg`, width, height });
      image.classList.toggle("sharp", Math.max(width, height) < 128);
      svg.append(image);
    }
    const layer = node("g", { transform: `scale(${stretch.join(" ")})` });
    if (drawing?.ignored && panel !== "photo") {
      layer.append(node("path", { d: drawing.ignored.path, class: "void" }));
    }
    const shapes = explorer.hasShapes && panel !== "photo" ? shapesOf(scene, panel) : [];
    // Small shapes lie on top, where they can be seen and clicked.
    for (const shape of [...shapes].sort((a, b) => a.wanted - b.wanted || b.size - a.size)) {
      shape.node = layer.appendChild(drawShape(shape, byClass));
    }
    svg.append(layer);
    return { panel, svg, width, height, stretch, shapes, byClass };
  }

  function swatch(colour) {
    const square = element("i", { className: "swatch" });
    square.style.background = colour;
    return square;
  }

  function legend(found, classes = []) {
    const entry = (sign, text) => element("span", {}, sign, text);
    const states = found.isDecided ? ["right", "wrong", "ignored"] : ["undecided", "ignored"];
    const unit = inPixels ? "pixels" : "objects";
    const entries = states.map((s) => entry(swatch(`var(--${s})`), say(`legend_${s}_${unit}`)));
    for (const side of inPixels ? [] : ["truth", "predicted"]) {
      entries.push(entry(element("i", { className: `line ${side}` }), say(side)));
    }
    return [...entries, ...classes.map((c) => entry(swatch(run.classes[c].colour), className(c)))];
  }

  Object.assign(explorer, { drawPanel, outlineOf, legend });
})();
