// An episode's marks are its rows of the edit list: objects of the cells that are not empty, all text. These functions
// take rows and give new ones. Cells that they do not know stay as they are.

export const flagIn = (cell) => (cell === undefined ? null : /^(true|1|yes|y|x)$/i.test(cell));

const without = (row, ...columns) =>
  Object.fromEntries(Object.entries(row).filter(([column]) => !columns.includes(column)));

export const isCut = (row) => "start" in row || "end" in row;

export const isDropped = (rows) => rows.length > 0 && rows.every(({ drop }) => flagIn(drop));

/** A row for each piece that stays, or that would if the episode were not dropped. There is at least one. */
export function keptRows(rows) {
  const kept = isDropped(rows)
    ? rows.filter((row) => isCut(row) || !rows.some(isCut))
    : rows.filter(({ drop }) => !flagIn(drop));
  return kept.length ? kept.map((row) => without(row, "drop")) : [{}];
}

/** The reverse. An edit list drops a cut episode only if one row is about all of it. */
function storedRows(kept, drops) {
  if (!drops) return kept.filter((row) => Object.keys(row).length);
  return [...kept, ...(kept.every(isCut) ? [{}] : [])].map((row) => ({ ...row, drop: "true" }));
}

export const withDropToggled = (rows) => storedRows(keptRows(rows), !isDropped(rows));

/** `{ start, end, row }` for each kept row. `steps` has the episode's length and rate. */
export function piecesOf(rows, { length, fps }) {
  const stepIn = (cell, otherwise) => {
    if (cell === undefined) return otherwise;
    const step = Math.round(parseFloat(cell.replace(",", ".")) * (/s$/i.test(cell) ? fps : 1));
    return step < 0 ? step + length : step;
  };
  const pieces = keptRows(rows).map((row) => ({ start: stepIn(row.start, 0), end: stepIn(row.end, length), row }));
  return pieces.sort((a, b) => a.start - b.start);
}

/** The piece that holds the step, else the one before it, else the first. */
export const pieceAt = (pieces, step) => pieces.findLast(({ start }) => start <= step) ?? pieces[0];

/** Lets `edit` change the list of pieces in place. */
export function withPieces(rows, steps, edit) {
  const pieces = piecesOf(rows, steps);
  edit(pieces);
  const kept = pieces.map(({ start, end, row }) => ({
    ...without(row, "start", "end"),
    ...((start > 0 || end < steps.length) && { start: `${start}`, end: `${end}` }),
  }));
  return pieces.length ? storedRows(kept, isDropped(rows)) : storedRows(keptRows(rows), true);
}

/** Gives the piece at `step` this text in a column, or none if it is empty. With no step, every piece gets it. */
export function withCell(rows, steps, step, column, text) {
  const pieces = piecesOf(rows, steps);
  const chosen = step === null ? pieces : [pieceAt(pieces, step)];
  for (const piece of chosen) piece.row = { ...without(piece.row, column), ...(text && { [column]: text }) };
  const kept = pieces.map(({ row }) => row);
  return storedRows(kept, isDropped(rows));
}

/** Edits for withPieces(), at the step on view. */
export const CUTS = {
  /** After the last piece, it begins another. */
  begin(pieces, step, length) {
    const piece = pieces.find(({ end }) => end > step);
    if (piece) piece.start = step;
    else pieces.push({ start: step, end: length, row: {} });
  },
  /** The step stays. Before the first piece, it ends another. */
  end(pieces, step) {
    const piece = pieces.findLast(({ start }) => start <= step);
    if (piece) piece.end = step + 1;
    else pieces.unshift({ start: 0, end: step + 1, row: {} });
  },
  /** The step begins the second piece. Where two pieces meet already, it joins them. */
  split(pieces, step) {
    const at = pieces.findIndex(({ start, end }) => start < step && step <= end);
    const [piece, next] = [pieces[at], pieces[at + 1]];
    if (!piece) return;
    if (step < piece.end) pieces.splice(at, 1, { ...piece, end: step }, { ...piece, start: step });
    else if (next?.start === step)
      pieces.splice(at, 2, { ...piece, end: next.end, row: { ...next.row, ...piece.row } });
  },
  remove(pieces, step) {
    const at = pieces.findIndex(({ start, end }) => start <= step && step < end);
    if (at >= 0) pieces.splice(at, 1);
  },
};
