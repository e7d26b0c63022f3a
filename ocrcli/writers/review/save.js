// Saves the corrected result as JSON.

/** Returns a page as the result stores it, without its settled doubts. */
function pageRecord(index) {
  const page = parsedPages.get(index);
  if (!page) return JSON.parse(pageData[index].value).page;
  const record = { ...page.data, blocks: page.orderedBlocks.map((block) => ({ ...block.data })) };
  if (!record.reviewed) return record;
  const isOpen = (_, id) => page.doubts[id].isOpen;
  record.doubts = record.doubts.filter(isOpen);
  record.warnings = record.warnings.filter(isOpen);
  if (!record.doubts.length) record.status = record.blocks.length ? "ok" : "blank";
  else if (record.blocks.length) record.status = "suspect"; // a page that failed is now partly typed in
  // The model's replies and its confidence are about the text as it was.
  for (const block of record.blocks.filter((each) => each.corrected)) {
    delete block.confidence;
    delete record.raw;
  }
  return record;
}

/** Removes the blocks whose text was deleted. What continued such a block then begins its paragraph. */
function dropEmptied(pages) {
  const lostBeginnings = new Set(); // by the blocks' types
  for (const page of pages) {
    page.blocks = page.blocks.filter((block) => {
      if (lostBeginnings.delete(block.type)) block.continues = block.repeated_rows = undefined;
      const isEmptied =
        block.corrected && !block.content.trim() && block.type !== "figure" && !("checked" in block);
      if (isEmptied && !block.continues) lostBeginnings.add(block.type);
      return !isEmptied;
    });
  }
}

function save() {
  if (document.readyState === "loading") return say("The file is still loading. Save it in a moment.");
  const pages = Array.from(sections, (_, index) => pageRecord(index));
  dropEmptied(pages);
  const { stats, ...head } = JSON.parse(document.body.dataset.head);
  const json = `${JSON.stringify({ ...head, pages, stats }, null, 2)}\n`;
  // The page's own name is that of the result, which may differ from the source's, as in a.pages-2.html.
  const isFile = location.protocol === "file:";
  const own = isFile && ifAllowed(() => decodeURIComponent(location.pathname.split("/").at(-1)));
  const name = `${(own || head.source.name).replace(/\.[^.]*$/, "")}.json`;
  const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  create("a", { href, download: name, target: "_self" }).click();
  savedChanges = changesAsJson();
  storeWork();
  say(`Downloaded ${name}. Give it to “ocr run” for any other format.`);
}
