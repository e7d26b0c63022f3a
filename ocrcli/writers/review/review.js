"use strict";

// This runs before the pages are parsed, so it listens on their ancestors and takes a live list of them.
const pages = document.getElementsByClassName("page");
const byId = (id) => document.getElementById(id);
const scroller = document.querySelector("main");
const isSuspect = (page) => page.matches(".suspect, .failed");

function currentIndex() {
  const view = scroller.getBoundingClientRect();
  let [low, high] = [0, pages.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    // The last sliver of a page does not count.
    if (pages[middle].getBoundingClientRect().bottom > view.top + 60) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** A browser given every picture at once takes nearly three times as long to open the file. */
function attachScans(index) {
  for (let near = Math.max(index - 1, 0); near < pages.length; near++) {
    const image = pages[near].querySelector("image:not([href])");
    image?.setAttribute("href", image.dataset.scan);
    if (pages[near].getBoundingClientRect().top > innerHeight) break;
  }
}

function showPlace() {
  const index = currentIndex();
  attachScans(index);
  if (document.activeElement !== byId("number")) byId("number").value = pages[index]?.dataset.number ?? "";
  byId("here")?.setAttribute("x", index);
}

function goTo(page) {
  page?.scrollIntoView();
  // So that the space bar and the arrows scroll.
  scroller.focus({ preventScroll: true });
  showPlace();
}

function goToSuspect(step) {
  const from = currentIndex();
  for (let distance = 1; distance <= pages.length; distance++) {
    const page = pages[(from + step * distance + pages.length) % pages.length];
    if (isSuspect(page)) return goTo(page);
  }
}

/** Moves a class to the text and the boxes that share an element's key, and returns one of each. */
function mark(name, element) {
  for (const marked of document.querySelectorAll(`.${name}`)) marked.classList.remove(name);
  const all = [...(element?.closest(".page").querySelectorAll(`[data-key="${element.dataset.key}"]`) ?? [])];
  for (const each of all) each.classList.add(name);
  return { box: all.find((each) => each.matches(".box")), text: all.find((each) => !each.matches(".box")) };
}

/** The least scroll that brings a span into a window, or its start if it is too long. */
function shortfall(start, end, windowStart, windowEnd) {
  const margin = 20;
  const [before, after] = [start - windowStart - margin, end - windowEnd + margin];
  return before < 0 ? before : Math.min(Math.max(after, 0), before);
}

function revealInScan(box) {
  const scan = box.closest(".scan");
  const [inner, outer] = [box.getBoundingClientRect(), scan.getBoundingClientRect()];
  scan.scrollBy(
    shortfall(inner.left, inner.right, outer.left, outer.right),
    shortfall(inner.top, inner.bottom, outer.top, outer.bottom),
  );
}

function revealInWindow(element) {
  const [inner, view] = [element.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const scan = element.closest(".page").querySelector(".scan");
  const isUnderScan = !scan.contains(element) && scan.getBoundingClientRect().right > inner.left;
  const top = view.top + (isUnderScan ? scan.offsetHeight : 0);
  scroller.scrollBy(0, shortfall(inner.top, inner.bottom, top, view.bottom));
}

/** Marks a pair, and scrolls to the half that was not clicked. */
function choose(element) {
  const { box, text } = mark("chosen", element);
  if (box && element === text) {
    revealInScan(box);
    revealInWindow(box);
  } else if (text) {
    revealInWindow(text);
  }
}

function visit(text) {
  revealInWindow(text);
  choose(text);
}

function chosenInView() {
  const chosen = document.querySelector(".text .chosen");
  const [place, view] = [chosen?.getBoundingClientRect(), scroller.getBoundingClientRect()];
  return place && place.bottom > view.top && place.top < view.bottom ? chosen : null;
}

function chooseNeighbour(step) {
  const all = [...document.querySelectorAll(".text [data-key]")];
  const [chosen, page] = [chosenInView(), pages[currentIndex()]];
  const next = chosen
    ? all[all.indexOf(chosen) + step]
    : all.find((text) => page.compareDocumentPosition(text) & Node.DOCUMENT_POSITION_FOLLOWING);
  if (!next) return;
  if (next.closest(".page") !== chosen?.closest(".page")) goTo(next.closest(".page"));
  visit(next);
}

function toggleZoom() {
  const page = pages[currentIndex()];
  if (!page) return;
  const [before, view] = [page.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const chosen = chosenInView();
  byId("zoom").setAttribute("aria-pressed", document.body.classList.toggle("zoomed"));
  // Text wraps anew, so the same share of the page is put above the window.
  const after = page.getBoundingClientRect();
  scroller.scrollBy(0, after.top - view.top + ((view.top - before.top) * after.height) / before.height);
  if (chosen) visit(chosen);
}

const keys = new Map([
  ["n", () => goToSuspect(1)],
  ["p", () => goToSuspect(-1)],
  ["j", () => chooseNeighbour(1)],
  ["k", () => chooseNeighbour(-1)],
  ["z", toggleZoom],
  ["Escape", () => mark("chosen", null)],
]);

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === byId("number")) return;
  keys.get(event.key)?.();
});
document.addEventListener("mouseover", (event) => mark("pointed", event.target.closest("[data-key]")));
scroller.addEventListener("click", (event) => choose(event.target.closest("[data-key]")));
scroller.addEventListener("scroll", showPlace);
addEventListener("resize", showPlace);
const whileLoading = setInterval(showPlace, 100);
document.addEventListener("DOMContentLoaded", () => {
  clearInterval(whileLoading);
  showPlace();
});

byId("next")?.addEventListener("click", keys.get("n"));
byId("previous")?.addEventListener("click", keys.get("p"));
byId("zoom").addEventListener("click", toggleZoom);
byId("number").addEventListener("focus", (event) => event.target.select());
byId("number").addEventListener("change", (event) => {
  // With --pages, the page asked for may not be here.
  const wanted = Number.parseInt(event.target.value, 10);
  const page = [...pages].find((page) => page.dataset.number >= wanted) ?? pages[pages.length - 1];
  goTo(Number.isNaN(wanted) ? null : page);
});
byId("strip")?.addEventListener("click", (event) => {
  const count = event.currentTarget.viewBox.baseVal.width;
  goTo(pages[Math.floor((event.clientX / event.currentTarget.clientWidth) * count)]);
});
// So that the arrow keys scroll. Not `autofocus`, which comes later and races a first key press.
scroller.focus({ preventScroll: true });
