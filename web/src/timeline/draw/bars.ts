/* Tracks of intervals and of marks. */
import { readBars, type Bar, type Track } from "../answers";
import { LEVEL_HEIGHT } from "../rows";
import { lengthOf } from "../scale";
import { FADED, inPiece, writeFitted, type Band, type Context, type Scene } from "./scene";

const COLOR_COUNT = 5;

export function isSlow(bar: Bar, track: Track): boolean {
  return bar.length > (track.slowAbove ?? Infinity);
}

/** Equal names have equal colours. Where length is what matters, that has the colour instead. */
export function barColor(bar: Bar, track: Track): string {
  if (track.slowAbove) return isSlow(bar, track) ? "--slow" : "--bar-0";
  return `--bar-${bar.topic % COLOR_COUNT}`;
}

function drawBar(context: Context, scene: Scene, track: Track, bar: Bar, y: number): void {
  const [left, right] = scene.scale.span(bar.range);
  if (right < 0 || left > scene.scale.width) return;
  const width = right - left;
  const density = bar.count > 1 && !isSlow(bar, track) ? bar.busy / lengthOf(bar.range) || 1 : 1;
  context.globalAlpha = bar.isKept ? Math.max(density, 0.45) : FADED;
  context.fillStyle = scene.color(barColor(bar, track));
  context.fillRect(left, y, Math.max(width > 4 ? width - 1 : width, 1), LEVEL_HEIGHT - 1);
  context.globalAlpha = bar.isKept ? 1 : 2 * FADED;
  context.fillStyle = scene.color(isSlow(bar, track) ? "--on-slow" : "--text");
  const start = Math.max(left, 0) + 4;
  if (bar.count === 1)
    writeFitted(context, bar.name, start, y + LEVEL_HEIGHT / 2, right - start - 3);
}

export function drawIntervals(context: Context, scene: Scene, band: Band): void {
  for (const piece of band.pieces)
    inPiece(context, scene, band, piece, () =>
      piece.contents.levels?.forEach((list, level) => {
        for (const bar of readBars(piece.stretch, list))
          drawBar(context, scene, band.track, bar, band.y + 2 + level * LEVEL_HEIGHT);
      }),
    );
}

export function drawMarks(context: Context, scene: Scene, band: Band): void {
  const { scale } = scene;
  const y = band.y + band.height / 2;
  for (const piece of band.pieces) {
    const marks = readBars(piece.stretch, piece.contents.levels?.[0] ?? []);
    inPiece(context, scene, band, piece, () =>
      marks.forEach((mark, i) => {
        const x = scale.x(mark.range[0]);
        const next = Math.min(scale.x(marks[i + 1]?.range[0] ?? Infinity), scale.width);
        context.globalAlpha = mark.isKept ? 1 : FADED;
        context.fillStyle = scene.color("--star");
        context.fill(new Path2D(`M${x} ${y - 5}l4.5 5l-4.5 5l-4.5 -5Z`));
        context.fillStyle = scene.color("--text");
        const name = mark.count > 1 ? `${mark.count} marks` : mark.name;
        writeFitted(context, name, x + 8, y, next - x - 16);
      }),
    );
  }
}
