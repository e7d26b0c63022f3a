// A table's grid, and copying it so that every row has a field for every column.

function gridSize(cells) {
  const most = (reach) => cells.reduce((size, cell) => Math.max(size, reach(cell)), 0);
  return {
    rows: most((cell) => cell.row + cell.row_span),
    columns: most((cell) => cell.column + cell.column_span),
  };
}

/** Returns rows of texts. A spanning cell is in its first place, and its others are empty. */
function gridOf(cells, textOf) {
  const { rows, columns } = gridSize(cells);
  const grid = Array.from({ length: rows }, () => Array(columns).fill(""));
  for (const cell of cells) grid[cell.row][cell.column] = textOf(cell);
  return grid;
}

const asLines = (grid) => grid.map((row) => row.join("\t")).join("\n");

/** Returns a cell's text, with an apostrophe before any that a spreadsheet would take for a formula. */
function copiedText(cell) {
  const marked = cell.runs?.map((run) => (run.struck ? `[struck out: ${run.text}]` : run.text)).join("");
  const text = (cell.runs?.some((run) => run.struck) ? marked : cell.text).replace(/\s+/g, " ").trim();
  const isSignedNumber = /^[+-] ?\p{Sc}?[\d.,' ]*[%\p{Sc}]?$|^-+$/u.test(text);
  return /^[=+@-]./.test(text) && !isSignedNumber ? `'${text}` : text;
}

/** Puts paragraphs (strings) and grids on the clipboard. */
function putOnClipboard(event, parts) {
  // To a spreadsheet, a field that opens with a quotation mark runs on until the next one.
  const quoted = (text) => (text.startsWith('"') ? `"${text.replaceAll('"', '""')}"` : text);
  const asText = (part) => (Array.isArray(part) ? asLines(part.map((row) => row.map(quoted))) : part);
  const asRow = (row) => create("tr", {}, ...row.map((text) => create("td", {}, text)));
  const asElement = (part) =>
    Array.isArray(part) ? create("table", {}, ...part.map(asRow)) : create("p", {}, part);
  event.clipboardData.setData("text/plain", parts.map(asText).join("\n\n"));
  event.clipboardData.setData("text/html", parts.map((part) => asElement(part).outerHTML).join(""));
  event.preventDefault();
}

function selectedText(range, element) {
  const part = new Range();
  part.selectNodeContents(element);
  if (element.contains(range.startContainer)) part.setStart(range.startContainer, range.startOffset);
  if (element.contains(range.endContainer)) part.setEnd(range.endContainer, range.endOffset);
  return part.toString();
}

/** Returns the selection with its tables' rows whole, or null if the browser's own copy will do. */
function selectedParts(range) {
  const inRange = (root, selector) =>
    [...root.querySelectorAll(selector)].filter((each) => range.intersectsNode(each));
  const blocks = inRange(scroller, ".block").map(itemOf);
  const fields = blocks.map((block) => block.fields.filter((field) => range.intersectsNode(field.element)));
  // A triple click on a cell also reaches the very start of the next.
  const withText = fields.flat().filter((field) => selectedText(range, field.element));
  if (withText.length < 2 || !withText.some((field) => field.isCell)) return null;
  const parts = fields.map((own) => {
    if (!own[0]?.isCell) return own.map((field) => selectedText(range, field.element)).join(" ");
    const last = own.findLast((field) => !field.text || selectedText(range, field.element)) ?? own[0];
    return gridOf(own[0].block.data.cells, copiedText).slice(own[0].data.row, last.data.row + 1);
  });
  return parts.filter((part) => part.length);
}

let copiesWholeTable = false;

function copyTable() {
  if (!chosen?.isCell) return say("Choose a table first.");
  copiesWholeTable = true;
  // Unlike the clipboard's own interface, this needs no permission in a frame.
  const isCopied = document.execCommand("copy");
  copiesWholeTable = false;
  say(isCopied ? "Copied the table." : "The browser refused to copy. Select the table and copy it.");
}

document.addEventListener("copy", (event) => {
  if (editor) return;
  const selection = getSelection();
  const isWhole = copiesWholeTable || (selection.isCollapsed && chosen?.isCell);
  const parts = isWhole
    ? [gridOf(chosen.block.data.cells, copiedText)]
    : !selection.isCollapsed && selectedParts(selection.getRangeAt(0));
  if (parts) putOnClipboard(event, parts);
});
