/* Tracks of states and of load: a stack of shares in each column of pixels. */
import { STATES } from "../answers";
import { at, columnsOf, sumAt, type Columns } from "../columns";
import { FADED, inPiece, writeNote, type Band, type Context, type Scene } from "./scene";

/* From the bottom up, so that what could have run lies next to what ran. */
const STACKING = [0, 1, 2, 4, 5, 3];

function drawStack(
  context: Context,
  scene: Scene,
  { all, kept }: Columns,
  floor: number,
  room: number,
  full: number,
): void {
  const { width } = scene.scale;
  const sums = new Float32Array(width);
  const level = (sum: number) => Math.round(Math.min(sum / full, 1) * room);
  const drawLayer = (state: number, share: (x: number) => number) => {
    context.fillStyle = scene.color(STATES[state]?.color ?? "");
    let [start, low, high] = [0, 0, 0];
    for (let x = 0; x <= width; x++) {
      const sum = at(sums, x) + share(x);
      const from = level(at(sums, x));
      const to = level(sum);
      sums[x] = sum;
      if (from === low && to === high) continue;
      if (high > low) context.fillRect(start, floor - high, x - start, high - low);
      start = x;
      low = from;
      high = to;
    }
  };
  const present = STACKING.filter((state) => all[state]?.some((share) => share > 0));
  for (const state of present) drawLayer(state, (x) => at(kept[state], x));
  context.globalAlpha = FADED;
  for (const state of kept === all ? [] : present)
    drawLayer(state, (x) => at(all[state], x) - at(kept[state], x));
}

function drawPieces(
  context: Context,
  scene: Scene,
  band: Band,
  fullOf: (columns: Columns[]) => number,
): number {
  const { scale, pauses } = scene;
  const [floor, room] = [band.y + band.height - 3, band.height - 5];
  if (band.track.life) {
    const [left, right] = scale.span(band.track.life);
    context.fillStyle = scene.color("--faint-line");
    context.fillRect(left, floor - room, Math.max(right - left, 1), room);
  }
  const columns = band.pieces.map((piece) => columnsOf(piece, band.track, scale, pauses));
  const full = fullOf(columns);
  band.pieces.forEach((piece, i) =>
    inPiece(context, scene, band, piece, () =>
      drawStack(context, scene, columns[i] as Columns, floor, room, full),
    ),
  );
  return full;
}

export function drawStates(context: Context, scene: Scene, band: Band): void {
  drawPieces(context, scene, band, () => 1);
}

/** Its height is that of the whole CPUs that it uses at most, so one thread shows on many cores. */
export function drawLoad(context: Context, scene: Scene, band: Band): void {
  const capacity = Number((band.track.capacity ?? 0).toFixed(2));
  const full = drawPieces(context, scene, band, (columns) => {
    let peak = 0;
    for (const { all } of columns)
      for (let x = 0; x < scene.scale.width; x++) peak = Math.max(peak, sumAt(all, x));
    return Math.min(Math.max(Math.ceil(peak - 0.1), 1), Math.ceil(capacity) || Infinity);
  });
  const count = full < capacity ? `${full} of ${capacity}` : `${full}`;
  if (band.pieces.length > 0 && (capacity !== 1 || !band.track.life))
    writeNote(context, scene, `${count} ${count === "1" ? "CPU" : "CPUs"}`, band.y + 2);
}
