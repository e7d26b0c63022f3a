// Typing a correction. It is done in a textarea, so whatever is typed or pasted is plain text.

const TYPES_WITH_LINES = ["code", "formula", "figure", "table"];
const TYPED_LINE_HEIGHT = 0.02; // of the page's longer side, for the box of text that has no other

let editor = null;

/** Opens an editor on a field. `changeFor` turns the typed text into a change, which answers `doubt`. */
function openEditor(field, doubt, changeFor, cleanUp = () => {}) {
  const hasLines =
    field.name === "content" && (TYPES_WITH_LINES.includes(field.data.type) || field.text.includes("\n"));
  const input = create("textarea", {
    value: field.text,
    dir: "auto",
    rows: 1,
    cols: 1,
    spellcheck: false,
    ariaLabel: "Correction",
  });
  const grow = () =>
    (input.style.height = `${input.scrollHeight + input.offsetHeight - input.clientHeight}px`);
  editor = { field, doubt, changeFor, cleanUp, input, hasLines, before: input.value };
  if (field.isCell) input.style.minWidth = `max(6em, ${field.element.clientWidth}px - 1.2em)`;
  field.element.replaceChildren(input);
  field.drawn = null;
  grow();
  input.addEventListener("input", grow);
  input.addEventListener("keydown", onEditorKey);
  // It stays open while another window has the focus, from which the text may be copied.
  input.addEventListener("blur", () => document.activeElement === input || closeEditor());
  if (doubt?.hasWord) input.setSelectionRange(doubt.start, doubt.start + doubt.data.text.length);
  else if (field.isCell) input.select();
  input.focus();
  const more = field.isCell ? " Tab goes on." : hasLines ? " Shift+Enter starts a line." : "";
  say(`Enter keeps it, and Esc cancels.${more}`);
}

/** Returns typed text without what no format can hold: control characters, and a line break in a cell. */
function cleaned(typed, hasLines) {
  const text = typed
    .toWellFormed()
    .replace(/[\v\f\x85\u2028\u2029]/g, "\n")
    .replace(/[^\P{Cc}\t\n]|[\ufffe\uffff]/gu, "");
  return hasLines ? text.trimEnd() : text.replace(/\s*[\t\n]\s*/g, " ").trim();
}

/** Closes the editor. `how` is "cancel", "confirm" (which also settles its doubt), or "leave". */
function closeEditor(how = "leave") {
  if (!editor) return;
  const { field, doubt, changeFor, cleanUp, input, hasLines, before } = editor;
  editor = null;
  const text = cleaned(input.value, hasLines);
  const isChanged = how !== "cancel" && input.value !== before && text !== field.text;
  if (document.activeElement === input) scroller.focus({ preventScroll: true });
  field.page.draw();
  cleanUp();
  if (doubt && how === "confirm" && (isChanged || before))
    return settle(doubt, isChanged ? changeFor(text) : undefined);
  if (isChanged) record(field.page, changeFor(text));
  if (currentDoubt && !currentDoubt.isOpen) leaveDoubt();
  if (currentDoubt?.range) currentWord.add(currentDoubt.range);
  const [last, isTyped] = [field.page.blocks.at(-1), !field.element.isConnected];
  choose(isTyped ? (isChanged && last.mainField) || null : field);
  if (isTyped && isChanged && currentDoubt) say("Press a to add a paragraph, or 1 if nothing is missing.");
}

function onEditorKey(event) {
  if (event.isComposing) return;
  if (event.key === "Escape") closeEditor("cancel");
  else if (event.key === "Enter" && !event.shiftKey) event.repeat || closeEditor("confirm");
  else if (event.key === "Tab" && editor.field.isCell) {
    closeEditor();
    const next = neighbourField(event.shiftKey ? -1 : 1, 0);
    if (next) edit(next);
  } else return;
  event.preventDefault();
  event.stopPropagation();
}

function edit(field = isInView(chosen) ? chosen : currentDoubt?.field) {
  if (!field && currentDoubt && (currentDoubt.data.bbox || !currentDoubt.page.blocks.length))
    return addText();
  if (!field) chooseBlock(1);
  else visit(field, !isInView(field));
  if (!isInView(chosen)) return;
  const { id } = chosen;
  openEditor(chosen, isAnsweredIn(currentDoubt, chosen) ? currentDoubt : null, (text) => ({
    kind: "text",
    field: id,
    text,
  }));
}

/** Opens an editor for unread text: under the chosen block, at the current doubt, or at the page's end. */
function addText() {
  const page = pageInView();
  if (!page) return;
  const above = chosen?.page === page ? chosen.block : null;
  const doubt = currentDoubt && !currentDoubt.hasWord ? currentDoubt : null;
  const { width, height } = page.data;
  const [left, , right, top] = above?.data.bbox ?? [];
  const line = TYPED_LINE_HEIGHT * Math.max(width, height);
  const below = above && [left, Math.min(top, height - line), right, Math.min(top + line, height)];
  const change = {
    kind: "block",
    after: above?.id,
    afterDoubt: doubt?.data.bbox && doubt.id,
    bbox: doubt?.data.bbox ?? below ?? [0, 0, width, height],
  };
  // The block is there only to be typed in, until the whole change is recorded.
  const revert = applyChange({ ...change, page: page.index, text: "" });
  const { mainField } = page.blocks.at(-1);
  const isAnswer = doubt && !doubt.field && doubt.data.bbox; // a whole page may need more
  openEditor(mainField, isAnswer ? doubt : null, (text) => ({ ...change, text }), revert);
}

function addRow() {
  if (!chosen?.isCell) return;
  const { page, id } = chosen;
  const first = page.fields.length;
  record(page, { kind: "row", field: id });
  edit(page.fields[first]);
}

function toggleTick() {
  if (chosen?.block.data.checked !== undefined) record(chosen.page, { kind: "tick", block: chosen.block.id });
}
