/* The server's answer as a tree, and what can be worked out from that alone. */
import type { Unit } from "../data/format";
import type { Code, Kind } from "../stacks/code";

/** A function, or without a kind a thread or the root. `step` names it in a zoom. */
export type Label = Omit<Code, "kind" | "isInlined"> & { step: string; kind?: Kind };

/** Columns with an item for each frame. Parents come first, and siblings in their order. */
export interface FlameAnswer {
  metric: string;
  unit: Unit;
  isInverted: boolean;
  /** The depth of the frame beyond which it has siblings too. */
  zoom: number;
  hasWholeZoom: boolean;
  search: string;
  labels: Label[];
  label: number[];
  parent: number[];
  /** These two list frames. A change is one that the sampling does not explain. */
  inlined: number[];
  changed: number[];
  /** The result, and then its baseline if it has one. */
  sides: { total: number[]; self: number[]; matched: number[] }[];
}

/** An amount for each side. */
export type Amounts = number[];

export interface Frame {
  index: number;
  label: Label;
  parent?: Frame;
  children: Frame[];
  depth: number;
  total: Amounts;
  self: Amounts;
  /** What of the total lies in children that the answer left out. */
  rest: Amounts;
  isInlined: boolean;
  isChanged: boolean;
}

export interface Graph extends FlameAnswer {
  frames: Frame[];
  root: Frame;
}

export function plus(a: Amounts, b: Amounts): Amounts {
  return a.map((amount, side) => amount + (b[side] ?? 0));
}

/** Amounts are whole nanoseconds or counts, so less than half of one is an error of rounding. */
export function minus(a: Amounts, b: Amounts): Amounts {
  return a.map((amount, side) => {
    const left = amount - (b[side] ?? 0);
    return left > 5e-10 ? left : 0;
  });
}

function amountsAt(answer: FlameAnswer, column: "total" | "self" | "matched", index: number) {
  return answer.sides.map((side) => side[column][index] ?? 0);
}

export function growGraph(answer: FlameAnswer): Graph {
  const [inlined, changed] = [new Set(answer.inlined), new Set(answer.changed)];
  const frames: Frame[] = [];
  answer.parent.forEach((parentIndex, index) => {
    const parent = frames[parentIndex];
    const [total, self] = [amountsAt(answer, "total", index), amountsAt(answer, "self", index)];
    const frame: Frame = {
      index,
      label: answer.labels[answer.label[index] as number] as Label,
      parent,
      children: [],
      depth: parent ? parent.depth + 1 : 0,
      total,
      self,
      rest: minus(total, self),
      isInlined: inlined.has(index),
      isChanged: changed.has(index),
    };
    frames.push(frame);
    parent?.children.push(frame);
    if (parent) parent.rest = minus(parent.rest, total);
  });
  return { ...answer, frames, root: frames[0] as Frame };
}

/** From the root to the frame. */
export function lineage(frame: Frame): Frame[] {
  const frames = [];
  for (let at: Frame | undefined = frame; at; at = at.parent) frames.push(at);
  return frames.reverse();
}

/** A frame's address, as in "main;walk*3;leaf". The root's is "". */
export function pathOf(frame: Frame): string {
  const runs: { step: string; count: number }[] = [];
  for (const { label } of lineage(frame).slice(1)) {
    const last = runs.at(-1);
    if (last?.step === label.step) last.count++;
    else runs.push({ step: label.step, count: 1 });
  }
  return runs.map(({ step, count }) => (count > 1 ? `${step}*${count}` : step)).join(";");
}

/** Goes as far along an address as the graph has frames. */
export function follow(graph: Graph, path: string): { frame: Frame; isWhole: boolean } {
  let frame = graph.root;
  for (const run of path ? path.split(";") : []) {
    const [step, count = "1"] = run.split("*");
    for (let left = Number(count); left > 0; left--) {
      const child = frame.children.find(({ label }) => label.step === step);
      if (!child) return { frame, isWhole: false };
      frame = child;
    }
  }
  return { frame, isWhole: true };
}

export interface Search {
  matches(frame: Frame): boolean;
  /** For each frame: how much of it passes through a match, there or beyond. */
  found: Amounts[];
  /** Only the server knows what lies in the frames that it left out. */
  isExact: boolean;
}

/** As on the server, only the case of ASCII letters is ignored. */
function fold(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export function searchGraph(graph: Graph, text: string): Search {
  const labels = new Set(
    graph.labels.filter(({ kind, name }) => kind && fold(name).includes(fold(text))),
  );
  const matches = (frame: Frame) => labels.has(frame.label);
  if (graph.search === text)
    return {
      matches,
      found: graph.frames.map((_, i) => amountsAt(graph, "matched", i)),
      isExact: true,
    };
  const found = graph.frames.map(({ total }) => total.map(() => 0));
  for (const frame of [...graph.frames].reverse()) {
    const own = matches(frame) ? frame.total : (found[frame.index] as Amounts);
    found[frame.index] = own;
    if (frame.parent) found[frame.parent.index] = plus(own, found[frame.parent.index] as Amounts);
  }
  return { matches, found, isExact: graph.frames.every(({ rest }) => !rest.some(Boolean)) };
}
