// Compares a text with its correction, so that styles, doubts and boxes can stay on their words.

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/** Returns the stretches of `before` that were replaced, as {start, end, text}, by whole words. */
function differences(before, after) {
  const [old, now] = [before, after].map((text) => [...segmenter.segment(text)].map((word) => word.segment));
  let offset = 0;
  while (old.length && old[0] === now[0]) offset += (now.shift(), old.shift()).length;
  while (old.length && old.at(-1) === now.at(-1)) (now.pop(), old.pop());

  // shared[i][j] is the length of the longest common subsequence of old from i and now from j.
  const shared = Array.from({ length: old.length + 1 }, () => new Uint16Array(now.length + 1));
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = now.length - 1; j >= 0; j--) {
      shared[i][j] =
        old[i] === now[j] ? shared[i + 1][j + 1] + 1 : Math.max(shared[i + 1][j], shared[i][j + 1]);
    }
  }
  const found = [];
  for (let i = 0, j = 0; i < old.length || j < now.length;) {
    if (old[i] === now[j]) {
      offset += old[i++].length;
      j++;
      continue;
    }
    if (found.at(-1)?.end !== offset) found.push({ start: offset, end: offset, text: "" });
    if (i === old.length || (j < now.length && shared[i][j + 1] >= shared[i + 1][j]))
      found.at(-1).text += now[j++];
    else found.at(-1).end = offset += old[i++].length;
  }
  return found;
}

/** Returns where a stretch of the old text lies in the new one, and whether its words were changed. */
function movedSpan(edits, start, end) {
  const growth = (some) => some.reduce((sum, edit) => sum + edit.text.length - (edit.end - edit.start), 0);
  const inside = edits.filter((edit) => edit.start < end && edit.end > start);
  const shift = growth(edits.filter((edit) => edit.end <= start));
  return {
    start: Math.min(start, inside[0]?.start ?? start) + shift,
    end: Math.max(end, inside.at(-1)?.end ?? end) + shift + growth(inside),
    isChanged: inside.length > 0,
  };
}

/** Returns the runs for a corrected text. A word that replaces another takes its style. */
function restyled(runs, text) {
  const owners = runs.flatMap((run) => Array(run.text.length).fill(run));
  const plain = {};
  let styles = owners;
  for (const edit of differences(runs.map((run) => run.text).join(""), text).reverse()) {
    const isInRun = edit.end > edit.start || owners[edit.start - 1] === owners[edit.start];
    const style = (isInRun && owners[edit.start]) || plain;
    styles = styles.slice(0, edit.start).concat(Array(edit.text.length).fill(style), styles.slice(edit.end));
  }
  const fresh = [];
  styles.forEach((style, place) => {
    if (style !== styles[place - 1]) fresh.push({ ...style, text: "" });
    fresh.at(-1).text += text[place];
  });
  return fresh.some((run) => Object.keys(run).length > 1) ? fresh : undefined;
}
