// Going from doubt to doubt, and settling one.

let currentDoubt = null;
let zoomOutsideDoubts = null;
const choices = byId("choices");

const doubtRect = (doubt) =>
  (doubt.range ?? (doubt.blocks.length === 1 ? doubt.field : doubt).element).getBoundingClientRect();
const concerns = (doubt, field) =>
  doubt.hasWord
    ? doubt.field === field
    : doubt.data.bbox
      ? doubt.blocks.includes(field.block)
      : doubt.page === field.page;

/** Returns whether correcting this field answers a doubt. One about a whole table may need more. */
const isAnsweredIn = (doubt, field) =>
  doubt?.field === field && (doubt.hasWord || (doubt.blocks.length === 1 && !field.isCell));

function showCount() {
  const count = openReasons.length;
  byId("count").textContent = count;
  byId("doubts").classList.toggle("none", !count);
  byId("next").disabled = byId("previous").disabled = !count;
}

function openDoubt(doubt) {
  leaveAll();
  const { text, other, bbox } = doubt.data;
  byId("keep").firstElementChild.replaceChildren(
    ...(doubt.hasWord ? ["Keep ", create("bdi", {}, text)] : ["It is right"]),
  );
  byId("other").hidden = !(doubt.hasWord && other);
  byId("delete").hidden = !doubt.hasWord;
  byId("other").querySelector("bdi").textContent = other ?? "";
  byId("correct").firstElementChild.textContent =
    doubt.field || (!bbox && doubt.page.blocks.length) ? "Edit" : "Type it in";
  doubt.element.classList.add("current");
  doubt.element.append(choices);
  if (doubt.range) currentWord.add(doubt.range);

  reveal(doubt.page, () => doubtRect(doubt));
  revealAcross(doubt.field);
  currentDoubt = doubt;
  zoomOutsideDoubts = view.zoom;
  choose(doubt.field);
  if (bbox) enlarge(bbox);
  else view.zoom = null;
  moveView();
  followText(true);
}

function leaveDoubt() {
  if (!currentDoubt) return;
  currentDoubt.element.classList.remove("current");
  byId("spare").append(choices);
  currentWord.clear();
  currentDoubt = null;
  view.zoom = zoomOutsideDoubts;
  moveView();
  markChoice();
}

/** Opens the next or the previous open doubt, and goes round at the file's end. */
function goToDoubt(
  step,
  from = [currentDoubt, chosen].find(isInView) ?? (currentDoubt?.page === view.page && currentDoubt),
) {
  const open = [...openReasons];
  if (!open.length) {
    leaveAll();
    return say(hasUnsavedWork() ? "No doubts are left. Press s to save." : "No doubts are left.");
  }
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const ordered = step > 0 ? open : open.toReversed();
  const next = from
    ? ordered.find((each) => from.element.compareDocumentPosition(each) & side)
    : nearestInView(open, step);
  const doubt = itemOf(next ?? ordered[0]);
  if (doubt) openDoubt(doubt);
}

/** Records a change that settles a doubt, and goes on to the next. */
function settle(doubt, change = { kind: "settle" }) {
  record(doubt.page, { ...change, settles: doubt.id });
  goToDoubt(1, doubt);
}

function keepReading() {
  if (currentDoubt) settle(currentDoubt);
}

/** Puts another reading in place of the current doubt's word. An empty one deletes it. */
function replaceWord(reading) {
  if (!currentDoubt?.hasWord || reading === undefined) return;
  const { field, start, data } = currentDoubt;
  const [before, after] = [field.text.slice(0, start), field.text.slice(start + data.text.length)];
  const closed = after ? before + after.replace(/^ /, /\S$/.test(before) ? " " : "") : before.trimEnd();
  const text = reading ? before + reading + after : closed;
  settle(currentDoubt, { kind: "text", field: field.id, text });
}
