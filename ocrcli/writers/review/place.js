// The reader's place: the page in view, the chosen text, and a scan that follows them.

let chosen = null; // a field

const viewRect = () => scroller.getBoundingClientRect();
const offsetInto = (page) => viewRect().top - page.element.getBoundingClientRect().top;
const middleOf = (rect) => rect.top + rect.height / 2;

function isInView(item) {
  const overlapsView = ({ top, bottom }) => bottom > viewRect().top && top < viewRect().bottom;
  // The page comes first, because measuring inside one that is far away would lay it out.
  return (
    Boolean(item) && [item.page, item].every(({ element }) => overlapsView(element.getBoundingClientRect()))
  );
}

/** Returns the chosen field or the current doubt, if it is in view. */
const itemInView = () => [chosen, currentDoubt].find(isInView);

function pageInView() {
  const line = middleOf(viewRect());
  let [low, high] = [0, pageData.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sections[middle].getBoundingClientRect().bottom > line) high = middle;
    else low = middle + 1;
  }
  return itemInView()?.page ?? pageAt(low);
}

function showPlace() {
  const page = pageInView();
  if (!page) return;
  if (currentDoubt && currentDoubt.page !== page && !editor) leaveDoubt();
  showScan(page);
  for (const near of [page.index - 1, page.index + 1]) pageAt(near);
  if (document.activeElement !== byId("number")) byId("number").value = page.data.number;
  byId("here")?.setAttribute("x", page.index);
}

/** Pans the scan to the text being read. It stays on chosen text in view, to which `always` pans back. */
function followText(always = false) {
  if (!hasScan() || zoomNow() <= wholeZoom()) return;
  if (isInView(chosen) || (currentDoubt?.data.bbox && isInView(currentDoubt))) {
    if (always) panToChoice();
    return;
  }
  // The line that is taken to be read moves from the page's top to the middle, where a search puts its match.
  const frame = viewRect();
  const line = frame.top + clamp(offsetInto(view.page), 0, frame.height / 2);
  const blocks = view.page.orderedBlocks;
  const block = blocks.find(({ element }) => element.getBoundingClientRect().bottom > line) ?? blocks.at(-1);
  if (!block) return;
  const { top, height } = block.element.getBoundingClientRect();
  const [left, boxTop, right, boxBottom] = block.data.bbox;
  const y = boxTop + clamp((line - top) / height, 0, 1) * (boxBottom - boxTop);
  panTo([left, y, right, y], line);
}

function panToChoice() {
  if (currentDoubt?.data.bbox && (!chosen || chosen === currentDoubt.field)) {
    panTo(currentDoubt.data.bbox, middleOf(doubtRect(currentDoubt)));
  } else if (chosen) {
    // Cells have no boxes, so a cell is looked for at the same share of the table as in the text.
    const [inner, outer] = [chosen.element, chosen.element.closest("table") ?? chosen.element].map((each) =>
      each.getBoundingClientRect(),
    );
    const share = (start, size) => (inner[start] - outer[start]) / (outer[size] - inner[size] || 1);
    panTo(chosen.block.data.bbox, middleOf(outer), { x: share("x", "width"), y: share("y", "height") });
  }
}

function goToPage(index) {
  if (!sections[index]) return;
  leaveAll();
  sections[index].scrollIntoView();
  showPlace();
  followText();
}

/** Scrolls the text until something on a page is well inside the view. `rectOf` measures it. */
function reveal(page, rectOf) {
  if (page !== view.page || !isInView({ page, element: page.element })) page.element.scrollIntoView();
  const [frame, rect] = [viewRect(), rectOf()];
  // The room below is for a doubt's choices.
  if (rect.top > frame.top + frame.height * 0.15 && rect.bottom < frame.bottom - frame.height * 0.35) return;
  const wanted = rect.top - frame.top - Math.max((frame.height * 0.8 - rect.height) / 2, frame.height * 0.15);
  scroller.scrollBy(0, Math.max(wanted, -offsetInto(page)));
}

/** Marks a field, or none, in the text and on the scan. */
function choose(field) {
  for (const item of [chosen, chosen?.block]) item?.element.classList.remove("chosen");
  chosen = field ?? null;
  for (const item of [chosen, chosen?.block]) item?.element.classList.add("chosen");
  const { type, source, reader, confidence, corrected, checked } = chosen?.block.data ?? {};
  const origin = corrected ? ["corrected"] : [reader ?? source?.replace("-", " "), confidence?.toFixed(2)];
  say([type?.replace("_", " "), ...origin].filter(Boolean).join(" · "));
  byId("edit").hidden = !chosen;
  byId("copy").hidden = byId("row").hidden = !chosen?.isCell;
  byId("tick").hidden = checked === undefined;
  showPlace();
  markChoice();
}

/** Chooses a field, and brings it into view in both panes. */
function visit(field, scrolls = true) {
  if (!field) return;
  if (currentDoubt && !concerns(currentDoubt, field)) leaveDoubt();
  if (scrolls) {
    reveal(field.page, () => field.element.getBoundingClientRect());
    revealAcross(field);
  }
  choose(field);
  panToChoice();
}

/** Scrolls a table that is wider than the text to one of its cells. */
function revealAcross(field) {
  if (field?.isCell) field.element.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function leaveAll() {
  leaveDoubt();
  choose(null);
}

/** Returns the first element below the view's top, or with a `step` of -1 the last above its foot. */
function nearestInView(elements, step) {
  const [frame, page] = [viewRect(), pageInView()];
  const isReached = (element) => {
    const offset = element.closest(".page").dataset.index - page.index;
    if (Math.abs(offset) > 1) return offset * step > 0;
    const { top, bottom } = element.getBoundingClientRect();
    return step > 0 ? bottom > frame.top : top < frame.bottom;
  };
  return step > 0 ? elements.find(isReached) : elements.findLast(isReached);
}

function chooseBlock(step) {
  const blocks = [...scroller.getElementsByClassName("block")];
  const from = isInView(chosen?.block) ? blocks.indexOf(chosen.block.element) : null;
  const next = from === null ? nearestInView(blocks, step) : blocks[from + step];
  if (next) visit(itemOf(next)?.mainField);
}

/** Returns the field beside or above the chosen one in its block. */
function neighbourField(across, down) {
  if (across) return chosen.block.fields[chosen.block.fields.indexOf(chosen) + across];
  const { row, column, row_span: span } = chosen.data;
  return chosen.isCell ? chosen.block.fieldAt(down > 0 ? row + span : row - 1, column) : undefined;
}

function keepPlace() {
  if (!view.page || document.readyState === "loading") return;
  const { page, ...scan } = view;
  const [doubt, field] = [currentDoubt, chosen].map((item) => (item?.page === page ? item.id : null));
  keepInTab({ place: { index: page.index, offset: offsetInto(page), scan, doubt, field } });
}

function restorePlace({ index, offset, scan, doubt, field }) {
  const page = pageAt(index);
  if (!page) return;
  goToPage(index);
  if (page.doubts[doubt]?.isOpen) openDoubt(page.doubts[doubt]);
  scroller.scrollBy(0, offset - offsetInto(page));
  choose(page.fields[field]);
  Object.assign(view, scan);
  moveView();
  followed = { page, offset };
}

let followed = {};

scroller.addEventListener("scroll", () => {
  showPlace();
  if (!view.page) return;
  // The browser also scrolls to make up for a page above that was laid out. That must not undo a pan.
  if (followed.page === view.page && Math.abs(followed.offset - offsetInto(view.page)) < 1) return;
  followed = { page: view.page, offset: offsetInto(view.page) };
  followText();
});
new ResizeObserver(() => moveView()).observe(pane);
