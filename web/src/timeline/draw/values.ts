/* Tracks of values, such as counters: steps, filled down to 0. */
import { format } from "../../data/format";
import { binRange, type Track } from "../answers";
import type { Scale } from "../scale";
import type { Piece } from "../store";
import { FADED, inPiece, writeNote, type Band, type Context, type Scene } from "./scene";

export function formatValue(value: number, track: Track, notation: "compact" | "standard"): string {
  if (track.unit && track.unit !== "real" && track.unit !== "ratio")
    return format(value, track.unit);
  const maximumSignificantDigits = notation === "compact" ? 3 : 6;
  return value.toLocaleString("en-US", { notation, maximumSignificantDigits }) + track.suffix;
}

function stepsOf({ stretch, contents }: Piece, scale: Scale) {
  return (contents.values ?? []).flatMap((value, bin) => {
    const [left, right] = scale.span(binRange(stretch, bin));
    return value === null || right < 0 || left > scale.width ? [] : [{ value, left, right }];
  });
}

export function drawValues(context: Context, scene: Scene, band: Band): void {
  const pieces = band.pieces.map((piece) => ({ piece, steps: stepsOf(piece, scene.scale) }));
  const values = pieces.flatMap(({ steps }) => steps.map(({ value }) => value));
  if (values.length === 0) return;
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const y = (value: number) =>
    band.y + band.height - 3 - ((value - low) / (high - low || 1)) * (band.height - 7);
  const alpha = band.track.isDropped ? FADED : 1;
  for (const { piece, steps } of pieces) {
    const line = new Path2D();
    for (const { value, left, right } of steps) {
      line.lineTo(left, y(value));
      line.lineTo(right, y(value));
    }
    const area = new Path2D(line);
    area.lineTo(steps.at(-1)?.right ?? 0, y(0));
    area.lineTo(steps[0]?.left ?? 0, y(0));
    inPiece(context, scene, band, piece, () => {
      context.fillStyle = context.strokeStyle = scene.color("--counter");
      context.globalAlpha = alpha * 0.2;
      context.fill(area);
      context.globalAlpha = alpha;
      context.stroke(line);
    });
  }
  const bounds = (low < 0 ? [low, high] : [high]).map((v) => formatValue(v, band.track, "compact"));
  writeNote(context, scene, bounds.join(" to "), band.y + 2);
}
