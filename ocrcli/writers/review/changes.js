// What each kind of change does to a page. A change is plain data, so that it can be stored and made again.

const UNREAD = "\ufffd"; // stands for a word in the line reader's lines

/** Makes a change, and returns a function that takes it back. */
function applyChange(change) {
  const page = pageAt(change.page);
  const reversals = [];
  const steps = {
    set(object, name, value) {
      const old = object[name];
      reversals.push(() => (object[name] = old));
      object[name] = value;
    },
    insert(element, where, neighbour) {
      reversals.push(() => element.remove());
      neighbour.insertAdjacentElement(where, element);
    },
  };
  const counts = [page.blocks.length, page.fields.length];
  const block = changesByKind[change.kind](page, change, steps);
  if (block) {
    steps.set(block.data, "corrected", true);
    if (block.data.cells)
      steps.set(block.data, "content", asLines(gridOf(block.data.cells, (cell) => cell.text)));
  }
  if (page.doubts[change.settles]) steps.set(page.doubts[change.settles], "isOpen", false);
  steps.set(page.data, "reviewed", true);
  page.draw();
  return () => {
    for (const reverse of reversals.reverse()) reverse();
    [page.blocks.length, page.fields.length] = counts;
    page.draw();
  };
}

// Each returns the block that it changed.
const changesByKind = {
  settle: () => null,

  text(page, { field: id, text }, { set }) {
    const field = page.fields[id];
    const old = field.text;
    const edits = differences(old, text);
    if (field.runs) set(field.data, "runs", restyled(field.runs, text));
    set(field.data, field.name, text);
    for (const doubt of page.openDoubts.filter((each) => each.hasWord && each.field === field)) {
      const moved = movedSpan(edits, doubt.start, doubt.start + doubt.data.text.length);
      if (moved.isChanged) set(doubt, "isOpen", false);
      else set(doubt, "start", moved.start);
    }
    correctScanWords(field, old, edits, set);
    return field.block;
  },

  tick(page, { block: id }, { set }) {
    set(page.blocks[id].data, "checked", !page.blocks[id].data.checked);
    return page.blocks[id];
  },

  /** Adds a paragraph after a block, after a doubt's line, or else at the end of the page. */
  block(page, { after, afterDoubt, bbox, text }, { set, insert }) {
    const element = create("div", { className: "block", dir: "auto" }, create("p", { className: "content" }));
    const neighbour = page.blocks[after] ?? page.doubts[afterDoubt];
    insert(
      element,
      neighbour ? "afterend" : "beforeend",
      neighbour?.element ?? page.element.querySelector(".text"),
    );
    const block = new Block(page, { type: "text", bbox, content: "" }, element);
    set(block.data, "content", text);
    return block;
  },

  /** Adds an empty row under a cell. A cell that spans the place grows. */
  row(page, { field: id }, { set, insert }) {
    const { block, data: above } = page.fields[id];
    const row = above.row + above.row_span;
    const element = create("tr");
    insert(element, "afterend", block.element.querySelectorAll("tr")[row - 1]);
    for (const { data: cell, element: shown } of block.fields) {
      if (cell.row >= row) set(cell, "row", cell.row + 1);
      else if (cell.row + cell.row_span > row) {
        set(cell, "row_span", cell.row_span + 1);
        set(shown, "rowSpan", cell.row_span);
      }
    }
    const added = [];
    for (let column = 0; column < gridSize(block.data.cells).columns; column++) {
      if (block.fieldAt(row, column)) continue;
      added.push({ row, column, row_span: 1, column_span: 1, header: false, text: "" });
      new Field(block, added.at(-1), "text", element.insertCell());
    }
    set(
      block.data,
      "cells",
      [...block.data.cells, ...added].sort((a, b) => a.row - b.row),
    );
    // The head that a continued table repeats is left out when it is joined, and a typed row must not be.
    if (block.data.repeated_rows > row) set(block.data, "repeated_rows", row);
    return block;
  },
};

/** Replaces the line reader's words that the block no longer has. Their boxes place the PDF's text. */
function correctScanWords(field, old, edits, set) {
  const [left, top, right, bottom] = field.block.data.bbox;
  const printed = (field.page.data.lines ?? [])
    .flatMap((line) => line.words)
    .filter(({ bbox: [l, t, r, b] }) => l < right && r > left && top < (t + b) / 2 && (t + b) / 2 < bottom);
  const kept = new Set(field.block.fields.flatMap((each) => each.text.split(/\s+/)));
  for (const { 0: word, index } of old.matchAll(/\S+/g)) {
    if (kept.has(word)) continue;
    const { start, end } = movedSpan(edits, index, index + word.length);
    const text = field.text.slice(start, end).trim() || UNREAD;
    for (const each of printed.filter((each) => each.text === word)) set(each, "text", text);
  }
}
