// The scan's pane: one page's image and boxes, with zoom and pan.

const MOST_ZOOM = 16; // a zoom of 1 fits the page's width
const LEAST_RESTING_ZOOM = 0.7; // a page that would be narrower when shown whole is fitted by its width
const DOUBT_HEIGHT = 44; // pixels, to which a word in doubt is enlarged
const DOUBT_ROOM = 0.85; // of the pane, which a larger doubt may fill
const DRAG_START = 4; // pixels. A shorter move is a click

const pane = byId("scan");
const drawing = pane.querySelector("svg");
// `x` and `y` are the point of the page at the pane's centre. A `zoom` of null is the resting one.
const view = { page: null, zoom: null, x: 0, y: 0 };

function shape(tag, [left, top, right, bottom], attributes) {
  const element = document.createElementNS(drawing.namespaceURI, tag);
  const place = { x: left, y: top, width: Math.max(right - left, 0), height: Math.max(bottom - top, 0) };
  for (const [name, value] of Object.entries({ ...place, ...attributes })) element.setAttribute(name, value);
  return element;
}

const wholeZoom = () =>
  Math.min(1, (pane.clientHeight / pane.clientWidth) * (view.page.data.width / view.page.data.height));
const restingZoom = () => (wholeZoom() >= LEAST_RESTING_ZOOM ? wholeZoom() : 1);
const zoomNow = () => Math.max(view.zoom ?? restingZoom(), wholeZoom());
const pixelsPerUnit = () => (zoomNow() * pane.clientWidth) / view.page.data.width;
const hasScan = () => view.page?.data.width > 0 && view.page.data.height > 0 && pane.clientWidth > 0;

function showScan(page) {
  if (page === view.page) return;
  Object.assign(view, { page, x: page.data.width / 2, y: 0 });
  const whole = [0, 0, page.data.width, page.data.height];
  const images = [{ bbox: whole, url: page.element.dataset.scan }, ...page.patches].filter(
    (image) => image.url,
  );
  byId("images").replaceChildren(
    shape("rect", whole, { class: "paper" }),
    ...images.map(({ bbox, url }) => shape("image", bbox, { href: url, preserveAspectRatio: "none" })),
  );
  drawing.setAttribute("aria-label", `Scan of page ${page.data.number}`);
  pane.classList.toggle("missing", !hasScan());
  drawBoxes();
  moveView();
}

/** Boxes are tints with no outline, because a line between two close rows runs through their figures. */
function drawBoxes() {
  if (!hasScan()) return;
  const { blocks, openDoubts } = view.page;
  const area = ({
    data: {
      bbox: [left, top, right, bottom],
    },
  }) => (right - left) * (bottom - top);
  // The largest first, so that the pointer can reach one inside another.
  const items = [...blocks, ...openDoubts.filter((doubt) => doubt.data.bbox)].sort(
    (a, b) => area(b) - area(a),
  );
  for (const item of items) {
    const isUnsure = item.element.matches(".unsure:not(.edited)");
    item.box = shape("rect", item.data.bbox, {
      class: `box ${item instanceof Doubt ? "place" : isUnsure ? "unsure" : ""}`,
    });
    itemsByElement.set(item.box, item);
  }
  byId("boxes").replaceChildren(...items.map((item) => item.box));
  markChoice();
}

function markChoice() {
  if (!hasScan()) return;
  const { data } = view.page;
  for (const box of byId("boxes").children) {
    box.classList.toggle("chosen", box === (currentDoubt ?? chosen?.block)?.box);
  }
  // All of the page but the current doubt is shaded, so that nothing lies on the figures in question.
  const [left, top, right, bottom] = (currentDoubt?.page === view.page && currentDoubt.data.bbox) || [];
  const margin = Math.min((bottom - top) / 5, data.width / 100);
  const hole = `M${left - margin} ${top - margin}H${right + margin}V${bottom + margin}H${left - margin}z`;
  if (left === undefined) byId("shade").removeAttribute("d");
  else byId("shade").setAttribute("d", `M0 0H${data.width}V${data.height}H0z${hole}`);
}

/** Pans by so many pixels, as far as the page reaches. */
function moveView(across = 0, down = 0) {
  if (!hasScan()) return;
  const scale = pixelsPerUnit();
  const [width, height] = [pane.clientWidth / scale, pane.clientHeight / scale];
  const within = (centre, shown, size) =>
    shown >= size ? size / 2 : clamp(centre, shown / 2, size - shown / 2);
  view.x = within(view.x + across / scale, width, view.page.data.width);
  view.y = within(view.y + down / scale, height, view.page.data.height);
  const viewBox = `${view.x - width / 2} ${view.y - height / 2} ${width} ${height}`;
  if (viewBox !== drawing.getAttribute("viewBox")) drawing.setAttribute("viewBox", viewBox);
}

/** Zooms about a point of the window, or else about the pane's centre. */
function zoomBy(factor, point) {
  if (!hasScan()) return;
  const { x, y, width, height } = pane.getBoundingClientRect();
  const before = zoomNow();
  view.zoom = clamp(before * factor, wholeZoom(), MOST_ZOOM);
  const growth = view.zoom / before - 1;
  moveView(point ? (point.x - x - width / 2) * growth : 0, point ? (point.y - y - height / 2) * growth : 0);
}

function toggleZoom() {
  view.zoom = hasScan() && zoomNow() <= restingZoom() ? 2 : null;
  moveView();
  followText(true);
}

function enlarge([left, top, right, bottom]) {
  if (!hasScan()) return;
  const unit = pane.clientWidth / view.page.data.width;
  const fitting =
    (DOUBT_ROOM * Math.min(pane.clientWidth / (right - left), pane.clientHeight / (bottom - top))) / unit;
  view.zoom = Math.min(
    fitting,
    Math.max(DOUBT_HEIGHT / (bottom - top) / unit, 1.5 * restingZoom()),
    MOST_ZOOM,
  );
}

/** Pans to a box, level with `textY` if it can be. Of one too large to show, `shares` says which part. */
function panTo([left, top, right, bottom], textY, shares = { x: 0, y: 0 }) {
  if (!hasScan()) return;
  const [scale, frame] = [pixelsPerUnit(), pane.getBoundingClientRect()];
  const centre = (start, end, shown, share) =>
    end - start <= shown ? (start + end) / 2 : start + shown * 0.45 + share * (end - start - shown * 0.9);
  view.x = centre(left, right, frame.width / scale, shares.x);
  view.y = centre(top, bottom, frame.height / scale, shares.y);
  const slack = Math.max((frame.height - (bottom - top) * scale) / 2 - DOUBT_HEIGHT, 0);
  const isBeside = frame.right <= scroller.getBoundingClientRect().left + 1;
  moveView(0, isBeside ? clamp(frame.top + frame.height / 2 - textY, -slack, slack) : 0);
}

function toggleBoxes() {
  byId("hide").setAttribute("aria-pressed", !pane.classList.toggle("bare"));
}

pane.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    // A pinch on a touchpad also comes as a wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) zoomBy(Math.exp(-clamp(event.deltaY, -30, 30) / 100), event);
    else if (hasScan() && zoomNow() > wholeZoom()) moveView(event.deltaX, event.deltaY);
    else scroller.scrollBy(0, event.deltaY);
  },
  { passive: false },
);

const pointers = new Map(); // the last event of each finger or mouse that is down
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

pane.addEventListener("pointerdown", (event) => event.button || pointers.set(event.pointerId, event));
pane.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last || (!pane.hasPointerCapture(event.pointerId) && distance(last, event) < DRAG_START)) return;
  pane.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find((each) => each !== event);
  if (other) zoomBy(distance(event, other) / distance(last, other), other);
  else moveView(last.x - event.x, last.y - event.y);
});
for (const name of ["pointerup", "pointercancel"])
  addEventListener(name, (event) => pointers.delete(event.pointerId));
// So that an open editor keeps the focus while the scan is moved.
pane.addEventListener("mousedown", (event) => event.preventDefault());
