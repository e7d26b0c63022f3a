// A page's data, tied to the elements that show it. It is parsed only when the page is first needed.

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const scroller = document.querySelector("main");
// The script runs before the pages are parsed, so these lists are live.
const sections = document.getElementsByClassName("page");
const pageData = document.getElementsByTagName("data");
const openReasons = document.getElementsByClassName("open");

const parsedPages = new Map();
const itemsByElement = new WeakMap();

/** Returns a page by its place in the file, or undefined if there is none or it is still loading. */
function pageAt(index) {
  if (pageData[index] && !parsedPages.has(index)) parsedPages.set(index, new Page(index));
  return parsedPages.get(index);
}

/** Returns the doubt, field or block that an element of the text or a box on the scan belongs to. */
function itemOf(element) {
  pageAt(Number(element.closest(".page")?.dataset.index));
  while (element && !itemsByElement.has(element)) element = element.parentElement;
  return itemsByElement.get(element);
}

function create(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** One text that can be edited: a block's content, a list item's number, or a cell. */
class Field {
  constructor(block, data, name, element) {
    Object.assign(this, { block, page: block.page, data, name, element, original: data[name] });
    this.originalNodes = [...element.childNodes];
    this.drawn = this.original;
    this.id = this.page.fields.push(this) - 1;
    itemsByElement.set(element, this);
  }

  get text() {
    return this.data[this.name] ?? "";
  }

  get isCell() {
    return this.name === "text";
  }

  get runs() {
    return this.name === "marker" ? undefined : this.data.runs;
  }

  /** Shows the text as it was first written, or once corrected as plain text in its styles. */
  draw() {
    if (this.text === this.drawn) return;
    this.drawn = this.text;
    const tags = Object.entries({ bold: "b", italic: "i", code: "code", struck: "del" });
    const styled = (run) =>
      tags.reduce((node, [style, tag]) => (run[style] ? create(tag, {}, node) : node), run.text);
    const isOriginal = this.text === this.original;
    this.element.replaceChildren(
      ...(isOriginal ? this.originalNodes : (this.runs ?? [{ text: this.text }]).map(styled)),
    );
    this.element.classList.toggle("corrected", !isOriginal);
  }
}

class Block {
  constructor(page, data, element) {
    Object.assign(this, { page, data, element });
    this.id = page.blocks.push(this) - 1;
    itemsByElement.set(element, this);
    const cellElements = element.querySelectorAll("td, th");
    const cells = cellElements.length ? data.cells.toSorted((a, b) => a.row - b.row) : [];
    const fields = cells.map((cell, index) => new Field(this, cell, "text", cellElements[index]));
    this.mainField = fields[0] ?? new Field(this, data, "content", element.querySelector(".content"));
    const marker = element.querySelector(".marker");
    if (marker) new Field(this, data, "marker", marker);
  }

  /** In the order in which they are shown. */
  get fields() {
    return [...this.element.querySelectorAll("td, th, .marker, .content")].map(itemOf);
  }

  fieldOfCell(cell) {
    return this.page.fields.find((field) => field.data === cell);
  }

  fieldAt(row, column) {
    const spans = (start, length, place) => start <= place && place < start + length;
    const cell = this.data.cells.find(
      (c) => spans(c.row, c.row_span, row) && spans(c.column, c.column_span, column),
    );
    return cell && this.fieldOfCell(cell);
  }
}

class Doubt {
  constructor(page, data, place, element) {
    Object.assign(this, {
      page,
      data,
      element,
      isOpen: true,
      blocks: place.blocks.map((id) => page.blocks[id]),
    });
    this.id = page.doubts.push(this) - 1;
    itemsByElement.set(element, this);
    const [block] = this.blocks;
    this.field = place.cell === null ? block?.mainField : block.fieldOfCell(block.data.cells[place.cell]);
    // Where its word begins, if it has one. Python counts code points, and JavaScript 16-bit units.
    this.start = place.start === null ? null : [...this.field.text].slice(0, place.start).join("").length;
  }

  get hasWord() {
    return this.start !== null;
  }

  /** Returns its word's range in the text as shown, which has other spaces and no LaTeX. */
  wordRange() {
    const word = this.data.text;
    const shown = this.field.element.textContent;
    const start = shown
      .split(word)
      .slice(0, this.field.text.slice(0, this.start).split(word).length)
      .join(word).length;
    if (!shown.startsWith(word, start)) return null;
    const range = new Range();
    const nodes = document.createTreeWalker(this.field.element, NodeFilter.SHOW_TEXT);
    for (let offset = 0, node; (node = nodes.nextNode()); offset += node.length) {
      if (offset <= start) range.setStart(node, Math.min(start - offset, node.length));
      if (offset < start + word.length)
        range.setEnd(node, Math.min(start + word.length - offset, node.length));
    }
    return range;
  }
}

class Page {
  constructor(index) {
    const element = sections[index];
    const { page: data, places, patches } = JSON.parse(pageData[index].value);
    Object.assign(this, { index, element, data, patches, blocks: [], fields: [], doubts: [] });
    element.querySelectorAll(".block").forEach((block, id) => new Block(this, data.blocks[id], block));
    places.forEach(
      (place, id) => new Doubt(this, data.doubts[id], place, element.querySelector(`[data-doubt="${id}"]`)),
    );
    // Not in the file itself, because a browser that is given every picture at once is slow to open it.
    for (const image of element.querySelectorAll("image")) image.setAttribute("href", element.dataset.scan);
    this.highlightWords();
  }

  /** In reading order, in which typed blocks stand among the others. */
  get orderedBlocks() {
    return [...this.element.querySelectorAll(".block")].map(itemOf);
  }

  get openDoubts() {
    return this.doubts.filter((doubt) => doubt.isOpen);
  }

  /** Brings the elements up to date with the data. */
  draw() {
    const open = this.openDoubts;
    for (const field of this.fields) field.draw();
    for (const doubt of this.doubts) doubt.element.classList.toggle("open", doubt.isOpen);
    for (const block of this.blocks) {
      block.element.classList.toggle(
        "doubt",
        open.some((doubt) => doubt.blocks.includes(block)),
      );
      block.element.classList.toggle("edited", Boolean(block.data.corrected));
      block.element.querySelector(".tick")?.replaceChildren(block.data.checked ? "☑" : "☐");
    }
    const isSettled = Boolean(this.data.reviewed) && !open.length;
    this.element.classList.toggle("settled", isSettled);
    byId(`strip-${this.index}`)?.classList.toggle("settled", isSettled);
    this.highlightWords();
  }

  highlightWords() {
    for (const doubt of this.doubts) {
      if (doubt.range) doubtedWords.delete(doubt.range);
      doubt.range = doubt.isOpen && doubt.hasWord ? doubt.wordRange() : null;
      if (doubt.range) doubtedWords.add(doubt.range);
    }
  }
}

// A browser without highlights shows the word's block or cell alone.
const [doubtedWords, currentWord] = ["doubted", "current"].map((name) => {
  const ranges = window.Highlight ? new Highlight() : new Set();
  CSS.highlights?.set(name, ranges);
  return ranges;
});
