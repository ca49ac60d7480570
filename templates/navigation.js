// Keeps the contents in reach, and says where something goes on past the edge.
const nav = document.querySelector("nav");
const navLabel = nav?.querySelector(".label");
if (navLabel) {
  const button = asButton(navLabel);
  const show = (open) => button.setAttribute("aria-expanded", nav.classList.toggle("open", open));
  nav.classList.add("folds");
  show(false);
  document.addEventListener("click", (event) => show(event.target === button && !nav.matches(".open")));
  document.addEventListener("keydown", (event) => event.key === "Escape" && show(false));

  const links = [...nav.querySelectorAll("a[href^='#']")];
  const markCurrent = () => {
    const top = (link) => document.getElementById(link.hash.slice(1))?.getBoundingClientRect().top ?? 0;
    const current = links.findLast((link) => top(link) < innerHeight / 4);
    for (const link of links) link.ariaCurrent = link === current ? "location" : null;
  };
  addEventListener("scroll", markCurrent, { passive: true });
  markCurrent();
}

// Marks the numbers that the box's edge, or its fixed first column, cuts through.
function watchNumbers(box) {
  const fixed = box.querySelector("th")?.offsetWidth ?? 0;
  const mark = ({ target, intersectionRatio }) => target.classList.toggle("clipped", intersectionRatio < 0.97);
  const options = { root: box, rootMargin: `1000000px 0px 1000000px -${fixed}px`, threshold: 0.97 };
  const observer = new IntersectionObserver((entries) => entries.forEach(mark), options);
  for (const part of box.querySelectorAll("td.num:not(:first-child), text")) {
    if (/^[^a-z]*\d/i.test(part.textContent)) observer.observe(part);
  }
  return observer;
}

const observers = new Map();
function markOverflow(box) {
  observers.get(box)?.disconnect();
  if (box.classList.toggle("overflows", box.scrollWidth > box.clientWidth + 1)) observers.set(box, watchNumbers(box));
}
const boxes = [...document.querySelectorAll(".scroll")];
for (const box of boxes) box.before(note("sideways", words.sideways));
const markOverflows = () => boxes.forEach(markOverflow);
addEventListener("resize", markOverflows);
document.fonts.ready.then(markOverflows);
