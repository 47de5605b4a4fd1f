/* Tracks of states and of load: a stack of shares in each column of pixels. They are set pixel by
 * pixel, since a rectangle for each share takes many times as long. */
import { STATES } from "../answers";
import { columnsOf, shareAt, sumAt, type Columns } from "../columns";
import { FADED, writeNote, type Band, type Context, type Scene } from "./scene";

/* From the bottom up, so that what could have run lies next to what ran. */
const STACKING = [...new Set([0, 1, 2, 4, 5, ...STATES.keys()])];

/** The pixel of each state. A context spells any colour as #rrggbb. */
function pixelsOf(context: Context, scene: Scene, alpha: number): Uint32Array {
  const bytes = STATES.flatMap(({ color }) => {
    context.fillStyle = scene.color(color);
    const rgb = parseInt(context.fillStyle.slice(1), 16);
    return [rgb >> 16, (rgb >> 8) & 255, rgb & 255, alpha * 255];
  });
  return new Uint32Array(new Uint8Array(bytes).buffer);
}

function paintStacks(
  image: ImageData,
  { all, kept }: Columns,
  full: number,
  solid: Uint32Array,
  faded: Uint32Array,
): void {
  const { width, height } = image;
  const pixels = new Uint32Array(image.data.buffer);
  const layerCount = (kept === all ? 1 : 2) * STACKING.length;
  for (let x = 0; x < width; x++) {
    let sum = 0;
    let y = height;
    for (let layer = 0; layer < layerCount; layer++) {
      const state = STACKING[layer % STACKING.length] as number;
      const isKept = layer < STACKING.length;
      sum += isKept ? shareAt(kept, x, state) : shareAt(all, x, state) - shareAt(kept, x, state);
      const top = Math.max(Math.round(height * (1 - sum / full)), 0);
      const pixel = (isKept ? solid : faded)[state] as number;
      while (y > top) pixels[--y * width + x] = pixel;
    }
  }
}

function drawStacks(
  context: Context,
  scene: Scene,
  band: Band,
  columns: Columns,
  full: number,
): void {
  const { scale } = scene;
  const [top, height] = [band.y + 2, band.height - 5];
  if (band.track.life) {
    const [left, right] = scale.span(band.track.life);
    /* A life within one pixel has shares too small to see. */
    context.fillStyle = scene.color(right - left < 1 ? "--faint" : "--faint-line");
    context.fillRect(left, top, Math.max(right - left, 1), height);
  }
  if (band.pieces.length === 0) return;
  const image = new ImageData(scale.width, height);
  paintStacks(image, columns, full, pixelsOf(context, scene, 1), pixelsOf(context, scene, FADED));
  const sheet = new OffscreenCanvas(scale.width, height);
  sheet.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(sheet, 0, top);
}

export function drawStates(context: Context, scene: Scene, band: Band): void {
  drawStacks(
    context,
    scene,
    band,
    columnsOf(band.pieces, band.track, scene.scale, scene.pauses),
    1,
  );
}

/** Its height is that of the whole CPUs that it uses at most, so one thread shows on many cores. */
export function drawLoad(context: Context, scene: Scene, band: Band): void {
  const capacity = Number((band.track.capacity ?? 0).toFixed(2));
  const columns = columnsOf(band.pieces, band.track, scene.scale, scene.pauses);
  let peak = 0;
  for (let x = 0; x < scene.scale.width; x++) peak = Math.max(peak, sumAt(columns.all, x));
  const full = Math.min(Math.max(Math.ceil(peak - 0.1), 1), Math.ceil(capacity) || Infinity);
  drawStacks(context, scene, band, columns, full);
  const count = full < capacity ? `${full} of ${capacity}` : `${full}`;
  if (band.pieces.length > 0 && (full > 1 || !band.track.life))
    writeNote(context, scene, `${count} ${count === "1" ? "CPU" : "CPUs"}`, band.y + 2);
}
