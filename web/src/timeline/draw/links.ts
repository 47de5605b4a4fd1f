/* What is drawn across threads: wake-ups and the critical path. */
import { readCriticalPath, readWaits } from "../answers";
import { clamp } from "../scale";
import { clipped, type Context, type Scene } from "./scene";

/** With more in sight, arrows would hide the threads. */
const PIXELS_PER_ARROW = 20;

export interface WakeUp {
  waker: number;
  release: number;
  waiter: number;
  end: number;
}

/** The middle of each track, in sight or not. */
function middles({ viewport }: Scene): Map<number | undefined, number> {
  return new Map(viewport.rows.map((row) => [row.track?.id, viewport.y(row) + row.height / 2]));
}

/** With an edge in the colour of the page, so that it shows on any state. */
function strokeOver(
  context: Context,
  scene: Scene,
  path: Path2D,
  color: string,
  width: number,
): void {
  clipped(context, [0, scene.scale.width], [scene.viewport.ceiling, scene.viewport.height], () => {
    context.lineJoin = context.lineCap = "round";
    context.strokeStyle = scene.color("--panel");
    context.globalAlpha = 0.6;
    context.lineWidth = width + 2;
    context.stroke(path);
    context.strokeStyle = scene.color(color);
    context.globalAlpha = 1;
    context.lineWidth = width;
    context.stroke(path);
  });
}

export function drawArrows(context: Context, scene: Scene, wakeUps: WakeUp[], width: number): void {
  if (wakeUps.length === 0) return;
  const middle = middles(scene);
  const path = new Path2D();
  for (const { waker, release, waiter, end } of wakeUps) {
    const [from, to] = [middle.get(waker), middle.get(waiter)];
    if (from === undefined || to === undefined || waker === waiter) continue;
    const [start, x] = [scene.scale.x(release), scene.scale.x(end)];
    const angle = Math.atan2(from - to, start - x);
    path.moveTo(start + 1, from);
    path.arc(start, from, 1, 0, 2 * Math.PI);
    path.moveTo(start, from);
    path.lineTo(x, to);
    for (const side of [-0.5, 0.5]) {
      path.moveTo(x + 6 * Math.cos(angle + side), to + 6 * Math.sin(angle + side));
      path.lineTo(x, to);
    }
  }
  strokeOver(context, scene, path, "--critical", width);
}

/** Those of the threads in sight, or undefined if they are too many to draw. */
export function findWakeUps({ viewport, store, scale }: Scene): WakeUp[] | undefined {
  const wakeUps: WakeUp[] = [];
  for (const { track } of viewport.shown) {
    for (const { contents, range } of track?.hasWaits ? store.pieces(track.id, scale) : []) {
      if (!contents.waits) return undefined;
      for (const {
        waker,
        release,
        range: [, end],
      } of readWaits(contents.waits))
        if (waker && end > range[0] && release < range[1])
          wakeUps.push({ waker, release, waiter: track?.id ?? 0, end });
    }
  }
  return wakeUps.length * PIXELS_PER_ARROW <= scale.width ? wakeUps : undefined;
}

export function drawCriticalPath(context: Context, scene: Scene): void {
  const middle = middles(scene);
  const path = new Path2D();
  for (const { range, track } of scene.store.latest ? readCriticalPath(scene.store.latest) : []) {
    const y = clamp(middle.get(track) ?? -Infinity, [-4, scene.viewport.height + 4]);
    for (const x of scene.scale.span(range)) path.lineTo(x, y);
  }
  strokeOver(context, scene, path, "--critical", 1.5);
}
