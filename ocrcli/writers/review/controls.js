// Keys, buttons and the pointer, and the page's start.

const ZOOM_STEP = 1.4;
const PAN_STEP = 80; // pixels
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// A button names its key in `aria-keyshortcuts`.
const commands = new Map([
  ["n", () => goToDoubt(1)],
  ["p", () => goToDoubt(-1)],
  ["1", keepReading],
  ["2", () => replaceWord(currentDoubt?.data.other)],
  ["d", () => replaceWord("")],
  ["e", () => edit()],
  ["Enter", () => edit()],
  ["a", addText],
  ["r", addRow],
  ["x", toggleTick],
  ["c", copyTable],
  ["u", undo],
  ["U", redo],
  ["s", save],
  ["j", () => chooseBlock(1)],
  ["k", () => chooseBlock(-1)],
  ["g", () => byId("number").focus()],
  ["+", () => zoomBy(ZOOM_STEP)],
  ["=", () => zoomBy(ZOOM_STEP)],
  ["-", () => zoomBy(1 / ZOOM_STEP)],
  ["z", toggleZoom],
  ["b", toggleBoxes],
  ["?", () => byId("keys").togglePopover()],
  ["Escape", () => (byId("keys").matches(":popover-open") ? byId("keys").hidePopover() : leaveAll())],
]);
const WITH_CTRL = { s: "s", z: "u", Z: "U", y: "U" };
// A key that is held must not settle doubts that nobody has seen.
const NEVER_REPEATED = ["1", "2", "d", "s", "r", "x", "Enter"];

// Stored changes are made once the whole file is there, and no new one may come before them.
let isAwaitingWork = Boolean(storedWork());

function say(message) {
  byId("message").textContent = message;
}

function run(key) {
  closeEditor();
  scroller.focus({ preventScroll: true }); // so that Space and the arrows scroll the text
  if (!isAwaitingWork) commands.get(key)();
}

/** With Shift an arrow pans the scan. Without, it moves among a block's fields, or else scrolls. */
function onArrow(event, [across, down]) {
  if (event.shiftKey && getSelection().isCollapsed) moveView(across * PAN_STEP, down * PAN_STEP);
  else if (!event.shiftKey && isInView(chosen) && neighbourField(across, down))
    visit(neighbourField(across, down));
  else return;
  event.preventDefault();
}

document.addEventListener("keydown", (event) => {
  const hasCtrl = (event.ctrlKey || event.metaKey) && !event.altKey;
  const key = hasCtrl ? WITH_CTRL[event.shiftKey ? event.key.toUpperCase() : event.key] : event.key;
  const isTyping = event.target.matches("input, textarea") && !(hasCtrl && key === "s");
  if (isTyping || event.altKey || (key === "Enter" && event.target.matches("button, a"))) return;
  if (ARROWS[key]) onArrow(event, ARROWS[key]);
  if (!commands.has(key)) return;
  event.preventDefault();
  if (!(event.repeat && NEVER_REPEATED.includes(key))) run(key);
});

document.addEventListener("click", (event) => {
  const key = event.target.closest("button")?.ariaKeyShortcuts;
  if (key) return run(key);
  if (isAwaitingWork || !event.target.closest("main, .box") || event.target.closest("textarea, #choices"))
    return;
  closeEditor();
  const item = itemOf(event.target);
  if (item instanceof Doubt) return item === currentDoubt || openDoubt(item);
  if (!item) return;
  const field = item.mainField ?? item;
  if (pane.contains(event.target)) {
    // The scan stays under the pointer.
    const scan = { ...view };
    visit(field);
    Object.assign(view, scan);
    moveView();
  } else visit(field, false);
  if (event.target.matches(".tick")) toggleTick();
});

document.addEventListener("dblclick", (event) => {
  if (!editor && event.target.closest(".chosen") && !event.target.closest(".reason, .tick")) run("e");
});

// An editor that closed at a press would move the page before the click is complete.
document.addEventListener("mousedown", (event) => {
  if (editor && event.target !== editor.input && event.target.closest("button, .block, .reason"))
    event.preventDefault();
});

let pointed = [];
document.addEventListener("mouseover", (event) => {
  const item = itemOf(event.target);
  for (const element of pointed) element.classList.remove("pointed");
  pointed = [(item?.block ?? item)?.element, (item?.block ?? item)?.box].filter(Boolean);
  for (const element of pointed) element.classList.add("pointed");
});

byId("number").addEventListener("focus", (event) => event.target.select());
byId("number").addEventListener("blur", showPlace);
byId("number").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" && event.key !== "Escape") return;
  // With --pages, the page asked for may not be here.
  const wanted = event.key === "Enter" ? Number.parseInt(event.target.value, 10) : Number.NaN;
  const index = [...sections].findIndex((section) => section.dataset.number >= wanted);
  scroller.focus({ preventScroll: true });
  if (!Number.isNaN(wanted)) goToPage(index < 0 ? sections.length - 1 : index);
});
byId("strip")?.addEventListener("click", ({ clientX, currentTarget: strip }) => {
  goToPage(Math.floor((clientX / strip.clientWidth) * strip.viewBox.baseVal.width));
});

addEventListener("beforeunload", (event) => {
  closeEditor();
  keepPlace();
  if (hasUnsavedWork()) event.preventDefault();
});

const whileLoading = setInterval(showPlace, 100);
document.addEventListener("DOMContentLoaded", () => {
  clearInterval(whileLoading);
  if (isAwaitingWork) restoreWork();
  isAwaitingWork = false;
  showPlace();
  showWork();
  if (history.state?.place) restorePlace(history.state.place);
  if (hasUnsavedWork()) say("Your unsaved changes are back.");
});
// Not `autofocus`, which comes later and races a first key press.
scroller.focus({ preventScroll: true });
