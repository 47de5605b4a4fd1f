/* What follows from the lines of an outline. */
import type { Hot, Line, Outline, SourceFile, Spot } from "./answers";

/* A wider gap between two lines of a function is other text, as around a macro's definition. */
const OWN_GAP_LIMIT = 200;
const INLINED_GAP_LIMIT = 12;

const totalOf = (line: Line) => line.total?.[0] ?? 0;

export function selfOf(lines: Line[]): number {
  return lines.reduce((sum, line) => sum + (line.self?.[0] ?? 0), 0);
}

export function hasOwnLines(file: SourceFile): boolean {
  return file.lines.some(({ isOwn, line }) => isOwn && line > 0);
}

/** Those with lines: the function's own file, and then the others by their Self. */
export function orderFiles(outline: Outline): SourceFile[] {
  const own = outline.function ? outline.files.filter(hasOwnLines) : [];
  const first = own.find(({ path }) => path === outline.function?.path) ?? own[0];
  return outline.files
    .filter((file) => file.lines.some(({ line }) => line > 0))
    .map((file) => ({ file, self: selfOf(file.lines) }))
    .sort((a, b) => +(b.file === first) - +(a.file === first) || b.self - a.self)
    .map(({ file }) => file);
}

/** By Total, and the object's own first: their Totals hold those of what is inlined into them. */
function rankLines(file: SourceFile): Line[] {
  return file.lines
    .filter((line) => line.line > 0 && totalOf(line) > 0)
    .sort((a, b) => +b.isOwn - +a.isOwn || totalOf(b) - totalOf(a));
}

export function hotLines(file: SourceFile, rowOf: (line: number) => number | undefined): Hot[] {
  return rankLines(file).map((line) => ({
    row: rowOf(line.line) as number,
    amount: totalOf(line),
  }));
}

/** Or the first line with code, if none has samples. */
export function hottestSpot(files: SourceFile[]): Spot | undefined {
  const best = files.map((file) => {
    const line = rankLines(file)[0] ?? (file.lines.find(({ line }) => line > 0) as Line);
    return { file: file.id, line: line.line, isOwn: line.isOwn, total: totalOf(line) };
  });
  return best.sort((a, b) => +b.isOwn - +a.isOwn || b.total - a.total)[0];
}

/** The lines that lie within a function's text, whether they have code or not. */
export function extentsOf(file: SourceFile): Map<number, "own" | "inlined"> {
  const extents = new Map<number, "own" | "inlined">();
  const lasts = new Map<number, number>();
  for (const { line, function: id, isOwn } of file.lines) {
    const gap = line - (lasts.get(id) ?? -Infinity);
    const isJoined = gap > 0 && gap <= (isOwn ? OWN_GAP_LIMIT : INLINED_GAP_LIMIT);
    for (let at = isJoined ? line - gap : line; at <= line; at++)
      if (!extents.has(at)) extents.set(at, isOwn ? "own" : "inlined");
    lasts.set(id, line);
  }
  return extents;
}

/** The URL's `line` is a number in the first file, and PATH:NUMBER in any other. */
export function spellSpot(files: SourceFile[], { file, line }: Spot): string {
  const index = files.findIndex(({ id }) => id === file);
  return index > 0 ? `${files[index]?.path}:${line}` : `${line}`;
}

export function readSpot(files: SourceFile[], text = ""): Spot | undefined {
  const [, path, line] = /^(?:(.*):)?([1-9]\d{0,8})$/s.exec(text) ?? [];
  const file = path === undefined ? files[0] : files.find((file) => file.path === path);
  return file && line ? { file: file.id, line: Number(line) } : undefined;
}
