/* Tracks of shares that make up a whole, such as a CPU's idle states: a stack in each bin. */
import { binRange, type Track } from "../answers";
import { inPiece, type Band, type Context, type Scene } from "./scene";

const COLORS = ["--code-runtime", "--counter", "--overhead", "--spin", "--preempted", "--slow"];

/** The first layer is work. The others count from the top, so that the deepest sleep is calm. */
export function layerColor({ layers = [] }: Track, index: number): string {
  if (layers[index] === "Idle") return "--waiting";
  if (index === 0) return "--running";
  const above = layers.slice(index + 1).filter((name) => name !== "Idle").length;
  return COLORS[above % COLORS.length] as string;
}

/** The names in their colours, from the right. */
function drawKey(context: Context, scene: Scene, { track, y }: Band, shown: number[]): void {
  const names = shown.map((index) => track.layers?.[index] ?? "");
  const widths = names.map((name) => context.measureText(name).width + 20);
  const width = widths.reduce((sum, own) => sum + own, 2);
  let x = scene.scale.width - width;
  context.globalAlpha = 0.85;
  context.fillStyle = scene.color("--panel");
  context.fillRect(x - 4, y + 2, width + 4, 14);
  context.globalAlpha = 1;
  shown.forEach((index, place) => {
    context.fillStyle = scene.color(layerColor(track, index));
    context.fillRect(x, y + 5, 8, 8);
    context.fillStyle = scene.color("--muted");
    context.fillText(names[place] ?? "", x + 11, y + 9.5);
    x += widths[place] ?? 0;
  });
}

export function drawLayers(context: Context, scene: Scene, band: Band): void {
  const [bottom, height] = [band.y + band.height - 3, band.height - 5];
  const shown = new Set<number>();
  for (const piece of band.pieces) {
    const sums: number[] = [];
    inPiece(context, scene, band, piece, () => {
      piece.contents.layers?.forEach((shares, index) => {
        context.fillStyle = scene.color(layerColor(band.track, index));
        shares.forEach((share, bin) => {
          if (!share) return;
          const [left, right] = scene.scale.span(binRange(piece.stretch, bin));
          const below = sums[bin] ?? 0;
          const above = (sums[bin] = Math.min(below + share / 100, 1));
          const [x, y] = [Math.round(left), Math.round(above * height)];
          context.fillRect(x, bottom - y, Math.round(right) - x, y - Math.round(below * height));
          shown.add(index);
        });
      });
    });
  }
  if (shown.size > 0)
    drawKey(
      context,
      scene,
      band,
      [...shown].sort((a, b) => a - b),
    );
}
