// The enlarged panels: their layout, the zoom that they share, and names that keep one size.
(() => {
  const { byId, element, inPixels, say } = explorer;
  const NAME_HEIGHT = 17;
  const MOST_NAMES = 150;
  const MOST_ZOOM = 64;
  const SMALL = 60 * 60; // an object of less screen area than this is never covered by a name
  const stage = byId("stage");
  const ruler = document.createElement("canvas").getContext("2d");
  const pointers = new Map();
  let panels = [];
  let showsNames = true;
  let dragged = 0;
  // The centre of the view as fractions of the image, and how far it is enlarged.
  let view = { x: 0.5, y: 0.5, zoom: 1 };

  const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
  const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;

  // The part of the image that a panel shows: its corner, and screen pixels for each of its own.
  function windowOf({ holder, width, height }) {
    const [w, h] = [holder.clientWidth, holder.clientHeight];
    const scale = Math.min(w / width, h / height) * view.zoom;
    return { x: view.x * width - w / 2 / scale, y: view.y * height - h / 2 / scale, w, h, scale };
  }

  // On a large region, its centre. Otherwise beside the shape, and inside it as a last resort.
  function placesFor(shape, box, centre, w) {
    const h = NAME_HEIGHT;
    const rows = [box.y - h - 1, box.y + box.h + 1];
    if (shape.isTruth) rows.reverse();
    const places = rows.flatMap((y) => [box.x, box.x + box.w - w].map((x) => ({ x, y })));
    places.push({ x: box.x + box.w + 2, y: box.y }, { x: box.x - w - 2, y: box.y });
    if (box.w * box.h < SMALL) return places;
    if (!centre) return [...places, { x: box.x + 2, y: box.y + 2 }];
    return [0, -h - 1, h + 1].map((dy) => ({ x: centre.x - w / 2, y: centre.y - h / 2 + dy }));
  }

  // Of pixels, each name is shown once, on the largest part that has it. The overlay names errors.
  function namedShapes({ panel, shapes }) {
    const isTold = (shape) => !inPixels || panel !== "overlay" || shape.item.state === "wrong";
    const wanted = shapes.filter((shape) => (shape.wanted && isTold(shape)) || shape.isSelected);
    if (!inPixels) return wanted.sort((a, b) => Boolean(b.isSelected) - Boolean(a.isSelected));
    wanted.sort((a, b) => b.size - a.size);
    const largest = new Map([...wanted].reverse().map((shape) => [shape.name, shape]));
    const least = (wanted[0]?.size ?? 0) / (60 * view.zoom ** 2);
    return wanted.filter((s) => s.isSelected || (largest.get(s.name) === s && s.size >= least));
  }

  // A name that finds no free place is left out. Zooming in makes room for it.
  function namesOf(panel, seen) {
    const [xScale, yScale] = panel.stretch.map((factor) => factor * seen.scale);
    const onScreen = ([x, y, w = 0, h = 0]) => ({
      x: x * xScale - seen.x * seen.scale,
      y: y * yScale - seen.y * seen.scale,
      w: w * xScale,
      h: h * yScale,
    });
    const screen = { x: 0, y: 0, w: seen.w, h: seen.h };
    const shapes = namedShapes(panel).filter((shape) => overlap(onScreen(shape.box), screen));
    const taken = shapes.map((shape) => onScreen(shape.box)).filter((box) => box.w * box.h < SMALL);
    const names = [];
    for (const shape of shapes.slice(0, MOST_NAMES)) {
      const text = shape.name.length > 32 ? `${shape.name.slice(0, 31)}…` : shape.name;
      const [w, h] = [Math.ceil(ruler.measureText(text).width) + 8, NAME_HEIGHT];
      const centre = shape.centre && onScreen(shape.centre);
      if (centre && !overlap({ ...centre, w: 1, h: 1 }, screen)) continue;
      const place = placesFor(shape, onScreen(shape.box), centre, w)
        .map(({ x, y }) => ({ x: clamp(x, 0, seen.w - w), y: clamp(y, 0, seen.h - h), w, h }))
        .find((candidate) => !taken.some((other) => overlap(candidate, other)));
      if (!place) continue;
      taken.push(place);
      const isPlain = panel.byClass || (inPixels && panel.panel !== "overlay");
      const style = isPlain ? "plain" : `${shape.item.state} ${shape.isTruth ? "truth" : ""}`;
      const name = element("span", { className: `name ${style}` }, text);
      name.style.cssText = `left:${place.x}px;top:${place.y}px;width:${w}px`;
      names.push(name);
    }
    return names;
  }

  function showView() {
    const margin = 0.5 / view.zoom;
    view.x = clamp(view.x, margin, 1 - margin);
    view.y = clamp(view.y, margin, 1 - margin);
    stage.classList.toggle("zoomed", view.zoom > 1);
    ruler.font = `12px ${getComputedStyle(stage).fontFamily}`;
    for (const panel of panels) {
      const seen = windowOf(panel);
      if (!(seen.scale > 0)) continue;
      const corners = [seen.x, seen.y, seen.w / seen.scale, seen.h / seen.scale];
      panel.svg.setAttribute("viewBox", corners.join(" "));
      panel.names.replaceChildren(...(showsNames ? namesOf(panel, seen) : []));
    }
  }

  // Takes the number of columns that makes the pictures largest.
  function layOut() {
    if (!panels.length) return;
    const { width, height } = panels[0];
    const scaleIn = (columns) => {
      const rowHeight = stage.clientHeight / Math.ceil(panels.length / columns);
      return Math.min(stage.clientWidth / columns / width, rowHeight / height);
    };
    const columns = panels.map((_, n) => n + 1).sort((a, b) => scaleIn(b) - scaleIn(a))[0];
    stage.style.setProperty("--columns", columns);
    stage.style.setProperty("--proportions", clamp(width / height, 0.75, 3));
    showView();
  }

  // The point of the image under the pointer stays where it is.
  function zoomBy(factor, panel = null, pointer = null) {
    const zoom = clamp(view.zoom * factor, 1, MOST_ZOOM);
    if (panel) {
      const { left, top, width, height } = panel.holder.getBoundingClientRect();
      const shift = (1 - view.zoom / zoom) / windowOf(panel).scale;
      view.x += ((pointer.clientX - left - width / 2) * shift) / panel.width;
      view.y += ((pointer.clientY - top - height / 2) * shift) / panel.height;
    }
    view.zoom = zoom;
    showView();
  }

  function zoomTo(box) {
    view = { x: 0.5, y: 0.5, zoom: 1 };
    if (box && panels.length) {
      const { width, height, stretch } = panels[0];
      const [x, y, w, h] = box.map((value, n) => (value * stretch[n % 2]) / [width, height][n % 2]);
      view = { x: x + w / 2, y: y + h / 2, zoom: clamp(0.4 / Math.max(w, h), 1, MOST_ZOOM / 4) };
    }
    showView();
  }

  // One pointer drags the picture, and two pinch it.
  function follow(panel, event) {
    const before = pointers.get(event.pointerId);
    if (!before || !event.buttons) return;
    pointers.set(event.pointerId, event);
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const other = [...pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    dragged += apart(event, before);
    if (other) {
      zoomBy(apart(event, other) / Math.max(apart(before, other), 1), panel, other);
      return;
    }
    const { scale } = windowOf(panel);
    view.x -= (event.clientX - before.clientX) / scale / panel.width;
    view.y -= (event.clientY - before.clientY) / scale / panel.height;
    showView();
  }

  function figureOf(panel, caption, onSelect) {
    panel.names = element("div", { className: "names" });
    panel.holder = element("div", { className: "holder" }, panel.svg, panel.names);
    panel.holder.onwheel = (event) => {
      event.preventDefault();
      zoomBy(2 ** (-event.deltaY / 300), panel, event);
    };
    panel.holder.onpointerdown = (event) => {
      if (event.isPrimary) pointers.clear();
      pointers.set(event.pointerId, event);
      dragged = 0;
    };
    panel.holder.onpointermove = (event) => follow(panel, event);
    panel.holder.onpointerup = (event) => pointers.delete(event.pointerId);
    panel.holder.onclick = ({ target }) => {
      if (dragged < 5) onSelect(panel.shapes.find((shape) => shape.node.contains(target)));
    };
    const figure = element("figure", {}, element("figcaption", {}, caption), panel.holder);
    figure.dataset.panel = panel.panel;
    return figure;
  }

  function captionOf(panel, { filter }) {
    if (panel === "baseline") return `${say("baseline")}: ${explorer.run.baselines[filter.baseline]}`;
    return panel === "photo" ? "" : say(panel);
  }

  function showStage(scene, names, withNames, onSelect) {
    panels = names.map((name) => explorer.drawPanel(scene, name));
    showsNames = withNames;
    stage.replaceChildren(
      ...panels.map((panel) => figureOf(panel, captionOf(panel.panel, scene.found), onSelect)),
    );
    layOut();
    return panels;
  }

  function highlight(isSelected) {
    for (const shape of panels.flatMap((panel) => panel.shapes)) {
      shape.isSelected = isSelected(shape);
      shape.node.classList.toggle("selected", shape.isSelected);
    }
    showView();
  }

  new ResizeObserver(() => requestAnimationFrame(layOut)).observe(stage);
  byId("zoom-in").onclick = () => zoomBy(2);
  byId("zoom-out").onclick = () => zoomBy(0.5);
  byId("zoom-fit").onclick = () => zoomTo(null);
  Object.assign(explorer, { showStage, highlight, zoomBy, zoomTo });
})();
