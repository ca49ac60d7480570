// The URL holds the whole state: a change goes there first, and the page follows.
(() => {
  const { NONE } = explorer;
  let found = null;
  let shownFor = null;
  let latest = 0;

  function parameters(changes = {}) {
    const state = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) state.delete(key);
      else state.set(key, value);
    }
    if (!state.has("baseline")) state.delete("change");
    return state;
  }

  // Back undoes one change. Those of one gesture, such as typing a word, count as one.
  function change(changes, gesture = null) {
    const continues = gesture !== null && history.state === gesture;
    history[continues ? "replaceState" : "pushState"](gesture, "", `#${parameters(changes)}`);
    refresh();
  }

  // Each listed entry has an `item`: the suspect or the marked object that it stands for, or NONE.
  function search(filter, baseline) {
    const result = explorer.query(filter, baseline);
    if (filter.view === "marks") return { ...result, listed: explorer.allMarks(), needsItem: false };
    for (const entry of result.listed) entry.item = filter.view === "suspects" ? entry.suspect : NONE;
    return result;
  }

  async function refresh(unsaved = {}) {
    const turn = ++latest;
    const state = parameters({ ...unsaved, open: null, item: null });
    const filter = explorer.readFilter(state);
    const baseline = filter.baseline === null ? null : await explorer.baseline(filter.baseline);
    if (turn !== latest) return;
    if (String(state) !== shownFor) {
      shownFor = String(state);
      found = search(filter, baseline);
      explorer.showFilters(found);
      document.querySelector("main").scrollTop = 0;
      explorer.showListing(found);
    }
    explorer.showChips(found);
    await explorer.showViewer(found);
  }

  function refreshMarks() {
    if (found?.filter.view === "marks") {
      shownFor = null;
      refresh();
    } else explorer.showMarks();
  }

  Object.assign(explorer, { parameters, change, preview: refresh, refreshMarks });
  addEventListener("hashchange", () => refresh());
  addEventListener("storage", refreshMarks);
  explorer.setUpFilters();
  refresh();
})();
