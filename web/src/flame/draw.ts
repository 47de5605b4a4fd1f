/* Paints the rows that are in view. */
import type { Size } from "../parts/canvas";
import type { Frame, Search } from "./graph";
import { NARROW_TITLE, ROW_HEIGHT, type Box, type Rows } from "./layout";
import { fitName } from "./names";

export const MARGIN = 6;
const LEAST_LABELLED = 26;

export interface Scene {
  rows: Rows;
  size: Size;
  /** How far it is scrolled from the root. */
  offset: number;
  isRootAtTop: boolean;
  zoom: Frame;
  selected?: Frame;
  hovered?: Box;
  search?: Search;
  palette: (name: string) => string;
}

export function topOf(scene: Scene, depth: number): number {
  const distance = MARGIN + depth * ROW_HEIGHT - scene.offset;
  return scene.isRootAtTop ? distance : scene.size.height - distance - ROW_HEIGHT;
}

export function depthAt(scene: Scene, y: number): number {
  const distance = scene.isRootAtTop ? y : scene.size.height - y;
  return Math.floor((distance + scene.offset - MARGIN) / ROW_HEIGHT);
}

/** From 1 to 3: the larger side is up to a quarter more, up to twice as much, or beyond. */
function gradeOf(after: number, before: number): number {
  const ratio = Math.max(after, before) / Math.min(after, before);
  return ratio < 1.25 ? 1 : ratio < 2 ? 2 : 3;
}

function colourOf({ total: [after = 0, before], isChanged, label }: Frame): string {
  if (before === undefined) return label.kind ? `--code-${label.kind}` : "--flame-plain";
  if (!isChanged) return "--flame-plain";
  return `--flame-${after > before ? "more" : "less"}-${gradeOf(after, before)}`;
}

/** A grain that goes by the name sets neighbours apart. In a comparison, strength means change. */
function strengthOf({ total, isInlined, label }: Frame): number {
  if (total.length > 1) return 1;
  return isInlined ? 0.5 : 1 - 0.06 * (label.name.length % 5);
}

function paintNarrow(context: CanvasRenderingContext2D, scene: Scene, box: Box, y: number) {
  const height = 5;
  const top = scene.isRootAtTop ? y : y + ROW_HEIGHT - 1 - height;
  const isFound = box.narrow?.found?.some(Boolean);
  context.fillStyle = scene.palette(isFound ? "--flame-match" : "--waiting");
  context.fillRect(MARGIN + box.x, top, Math.max(box.width - 1, 1), height);
  context.font = `10px ${scene.palette("--font")}`;
  context.fillStyle = scene.palette("--muted");
  if (box.width > context.measureText(NARROW_TITLE).width + 8)
    context.fillText(NARROW_TITLE, MARGIN + box.x + 4, y + (scene.isRootAtTop ? 15 : 10));
}

function paintFrame(context: CanvasRenderingContext2D, scene: Scene, box: Box, y: number) {
  const { frame } = box;
  const { palette, search } = scene;
  const isMatch = search?.matches(frame);
  const isFaded = search ? !isMatch : frame.depth < scene.zoom.depth;
  const left = Math.round(MARGIN + box.x);
  const width = Math.max(
    Math.round(MARGIN + box.x + box.width) - left - (box.width > 3 ? 1 : 0),
    1,
  );
  context.globalAlpha = isFaded ? 0.4 : isMatch ? 1 : strengthOf(frame);
  context.fillStyle = palette(isMatch ? "--flame-match" : colourOf(frame));
  context.beginPath();
  context.roundRect(left, y, width, ROW_HEIGHT - 1, width > 8 ? 2 : 0);
  context.fill();
  context.globalAlpha = 1;
  if (width < LEAST_LABELLED) return;
  context.font = `${frame.isInlined ? "italic " : ""}11px ${palette("--font")}`;
  context.fillStyle = palette(isMatch ? "--on-accent" : isFaded ? "--muted" : "--text");
  const text = fitName(frame.label.name, width - 7, (part) => context.measureText(part).width);
  context.fillText(text, left + 4, y + 13);
}

function outline(context: CanvasRenderingContext2D, box: Box, y: number, thickness: number) {
  context.lineWidth = thickness;
  const [left, inset] = [Math.round(MARGIN + box.x), thickness / 2 - 1];
  const width = Math.round(MARGIN + box.x + box.width) - left - 1;
  context.strokeRect(left + inset, y + inset, width - 2 * inset, ROW_HEIGHT - 1 - 2 * inset);
}

export function paint(context: CanvasRenderingContext2D, scene: Scene): void {
  const first = Math.max(Math.floor((scene.offset - MARGIN) / ROW_HEIGHT), 0);
  const rows = scene.rows.slice(first, first + Math.ceil(scene.size.height / ROW_HEIGHT) + 1);
  rows.forEach((row, i) => {
    const y = topOf(scene, first + i);
    for (const box of row) (box.narrow ? paintNarrow : paintFrame)(context, scene, box, y);
  });
  const selected = scene.selected ?? (scene.zoom.parent && scene.zoom);
  context.strokeStyle = scene.palette("--text");
  for (const box of rows.flat()) {
    const thickness = box.frame === selected ? 2 : box === scene.hovered ? 1 : 0;
    if (thickness && !box.narrow) outline(context, box, topOf(scene, box.frame.depth), thickness);
  }
}
