import type { Range, Track } from "../answers";
import type { Viewport } from "../rows";
import type { Scale } from "../scale";
import type { Piece, Store } from "../store";

/** All that the picture depends on. */
export interface Scene {
  scale: Scale;
  viewport: Viewport;
  store: Store;
  pauses: Range[];
  color: (name: string) => string;
}

export type Context = CanvasRenderingContext2D;

/** Where a track is drawn, and from what. */
export interface Band {
  track: Track;
  pieces: Piece[];
  y: number;
  height: number;
}

/** Of what the filters leave out. */
export const FADED = 0.22;

export function clipped(
  context: Context,
  [left, right]: Range,
  [top, bottom]: Range,
  draw: () => void,
): void {
  context.save();
  context.beginPath();
  context.rect(left, top, right - left, bottom - top);
  context.clip();
  draw();
  context.restore();
}

/** Draws within the part of a band that one piece is for. */
export function inPiece(
  context: Context,
  scene: Scene,
  band: Band,
  piece: Piece,
  draw: () => void,
): void {
  const [left, right] = scene.scale.span(piece.range);
  clipped(context, [Math.round(left), Math.round(right)], [band.y, band.y + band.height], draw);
}

/** Writes as much as fits, or nothing if that is too little to read. */
export function writeFitted(
  context: Context,
  text: string,
  x: number,
  y: number,
  room: number,
): void {
  if (room < 24) return;
  let length = Math.min(text.length, Math.floor(room / 3));
  const cut = () => (length < text.length ? `${text.slice(0, length)}…` : text);
  while (length > 2 && context.measureText(cut()).width > room) length = Math.floor(length * 0.9);
  if (length > 2 || length === text.length) context.fillText(cut(), x, y);
}

/** A note in a band's corner, such as what its full height stands for. */
export function writeNote(context: Context, scene: Scene, text: string, y: number): void {
  const width = context.measureText(text).width + 8;
  context.globalAlpha = 0.85;
  context.fillStyle = scene.color("--panel");
  context.fillRect(scene.scale.width - width - 2, y, width, 14);
  context.globalAlpha = 1;
  context.fillStyle = scene.color("--muted");
  context.fillText(text, scene.scale.width - width + 2, y + 7.5);
}
