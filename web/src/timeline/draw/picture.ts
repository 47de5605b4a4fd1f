/* The whole picture. A new kind of track is a row in PAINTERS, and one in hover.ts. */
import { startDrawing } from "../../parts/canvas";
import type { Track } from "../answers";
import { RULER_HEIGHT, type Row } from "../rows";
import { drawIntervals, drawMarks } from "./bars";
import { drawLayers } from "./layers";
import { drawArrows, drawCriticalPath, type WakeUp } from "./links";
import { clipped, type Band, type Context, type Scene } from "./scene";
import { drawLoad, drawStates } from "./shares";
import { drawValues } from "./values";

const PAINTERS: Record<Track["kind"], (context: Context, scene: Scene, band: Band) => void> = {
  states: drawStates,
  load: drawLoad,
  intervals: drawIntervals,
  marks: drawMarks,
  values: drawValues,
  layers: drawLayers,
};

function drawRuler(context: Context, { scale, viewport, color }: Scene): void {
  for (const { time, label } of scale.ticks()) {
    const x = Math.round(scale.x(time));
    context.fillStyle = color("--faint-line");
    context.fillRect(x, RULER_HEIGHT, 1, viewport.height);
    context.fillStyle = color("--line");
    context.fillRect(x, 5, 1, RULER_HEIGHT - 5);
    context.fillStyle = color("--muted");
    if (x + 5 + context.measureText(label).width < scale.width)
      context.fillText(label, x + 5, RULER_HEIGHT / 2 + 1);
  }
  context.fillStyle = color("--line");
  for (const y of [RULER_HEIGHT, viewport.ceiling]) context.fillRect(0, y - 1, scale.width, 1);
}

function drawRow(context: Context, scene: Scene, row: Row): void {
  const { scale, viewport, store } = scene;
  const { track, height } = row;
  const y = viewport.y(row);
  clipped(context, [0, scale.width], [row.isPinned ? y : viewport.ceiling, y + height], () => {
    context.fillStyle = scene.color("--raised");
    if (track)
      PAINTERS[track.kind](context, scene, {
        track,
        pieces: store.pieces(track.id, scale),
        y,
        height,
      });
    else context.fillRect(0, y, scale.width, height);
  });
}

function drawPauses(context: Context, { scale, viewport, pauses, color }: Scene): void {
  const spans = pauses.map((pause) => scale.span(pause)).filter(([left, right]) => right > left);
  if (spans.length === 0) return;
  const area = new Path2D();
  const stripes = new Path2D();
  for (const [left, right] of spans) area.rect(left, RULER_HEIGHT, right - left, viewport.height);
  for (let x = 0; x < scale.width + viewport.height; x += 8) {
    stripes.moveTo(x, 0);
    stripes.lineTo(x - viewport.height, viewport.height);
  }
  context.save();
  context.clip(area);
  context.globalAlpha = 0.5;
  context.strokeStyle = color("--faint");
  context.stroke(stripes);
  context.restore();
}

export function begin(canvas: HTMLCanvasElement, scene: Scene): Context {
  const context = startDrawing(canvas, { width: scene.scale.width, height: scene.viewport.height });
  context.font = `11px ${scene.color("--font")}`;
  context.textBaseline = "middle";
  return context;
}

export function drawPicture(
  context: Context,
  scene: Scene,
  wakeUps: WakeUp[],
  showsCriticalPath: boolean,
): void {
  drawRuler(context, scene);
  for (const row of scene.viewport.shown) drawRow(context, scene, row);
  drawPauses(context, scene);
  drawArrows(context, scene, wakeUps, 1);
  if (showsCriticalPath) drawCriticalPath(context, scene);
}
