// The changes made so far: undo and redo, and keeping them over a reload.

const STORAGE_KEY = `ocr-review-1-${document.body.dataset.key}`;
const done = []; // each is a change and the function that takes it back
const undone = [];
let savedChanges = "[]"; // those in the file that was saved last, as JSON

const changesAsJson = () => JSON.stringify(done.map((step) => step.change));
const hasUnsavedWork = () => changesAsJson() !== savedChanges;

/** Returns what a call gives, or undefined if the browser refuses it, as it does storage in some frames. */
function ifAllowed(call) {
  try {
    return call();
  } catch {
    return undefined;
  }
}

/** Keeps values in this tab's history, which outlasts a reload even where storage is refused. */
function keepInTab(values) {
  ifAllowed(() => history.replaceState({ ...history.state, ...values }, ""));
}

function storeWork() {
  const work = JSON.stringify({ changes: done.map((step) => step.change), savedChanges });
  const isStored = ifAllowed(() => !localStorage.setItem(STORAGE_KEY, work));
  keepInTab({ [STORAGE_KEY]: isStored ? null : work });
  showWork();
}

const storedWork = () => history.state?.[STORAGE_KEY] ?? ifAllowed(() => localStorage.getItem(STORAGE_KEY));

/** Takes up the work that an earlier visit, or another tab with this page, has stored. */
function restoreWork() {
  const work = JSON.parse(storedWork() ?? "null");
  if (!work) return;
  while (done.length) done.pop().revert();
  for (const change of work.changes) done.push({ change, revert: applyChange(change) });
  undone.length = 0;
  savedChanges = work.savedChanges;
}

function record(page, change) {
  undone.length = 0;
  makeChange({ page: page.index, ...change });
}

function makeChange(change) {
  done.push({ change, revert: applyChange(change) });
  storeWork();
}

function undo() {
  const step = done.pop();
  if (!step) return say("There is nothing to undo.");
  leaveAll();
  step.revert();
  undone.push(step.change);
  storeWork();
  showChange(step.change);
}

function redo() {
  const change = undone.pop();
  if (!change) return say("There is nothing to redo.");
  leaveAll();
  makeChange(change);
  showChange(change);
}

function showChange(change) {
  const page = pageAt(change.page);
  const doubt = page.doubts[change.settles];
  const field =
    page.fields[change.field] ?? page.blocks[change.block ?? change.after]?.mainField ?? doubt?.field;
  if (doubt?.isOpen) openDoubt(doubt);
  else if (field) visit(field);
  else goToPage(page.index);
}

function showWork() {
  showCount();
  byId("undo").disabled = !done.length;
  byId("save").classList.toggle("urgent", hasUnsavedWork());
  drawBoxes();
}

addEventListener("storage", (event) => {
  if (event.key !== STORAGE_KEY || document.readyState === "loading") return;
  closeEditor();
  leaveAll();
  restoreWork();
  showWork();
});
