/* What the server says of a source object. */
import type { Unit } from "../data/format";
import type { Trust } from "../parts/ratio";
import type { Kind } from "../stacks/code";

export interface Reason {
  text: string;
  hint?: string;
}

/** A function or a file. */
export interface Named {
  /** The `source-object` that shows it. */
  object: string[];
  name: string;
  fullName?: string;
  module?: string;
  path?: string;
  line?: number;
  kind?: Kind;
}

/** The hottest of `count`. */
export interface Ranking {
  list: (Named & { amount: number })[];
  count: number;
  whole: number;
}

export interface Objects {
  functions: Ranking;
  files: Ranking;
}

export interface Column {
  title: string;
  unit: Unit;
  /** Of all that passes the filter. */
  whole: number;
}

/** By metric. Absent where there are no samples. */
export interface Amounts {
  total?: number[];
  self?: number[];
  /** By the result's ratios, where the Data of Interest goes with them. */
  ratios?: ([number, Trust] | null)[];
}

/** A line that has code. Line 0 holds the code that has no line. */
export interface Line extends Amounts {
  line: number;
  function: number;
  /** Of the object itself, and not of something inlined into it. */
  isOwn: boolean;
}

export interface SourceFile {
  id: number;
  name: string;
  path: string;
  state: "found" | "changed" | "missing";
  lines: Line[];
}

export interface Hot {
  row: number;
  amount: number;
}

export interface Loop {
  id: number;
  parent: number;
  name: string;
  file: number;
  fileName: string;
  line: number;
  extension: string;
  /** In bits; 0 if it is scalar. */
  width: number;
  facts: string;
  /** Rows of the assembly. */
  first: number;
  last: number;
}

export interface Assembly {
  rowCount: number;
  hasSeveralFiles: boolean;
  highestAddress: string;
  hot: Hot[];
  loops: Loop[];
  note: string;
}

export interface Outline extends Amounts {
  /** The Data of Interest is the first. */
  metrics: Column[];
  function?: Named;
  files: SourceFile[];
  noSource?: Reason;
  assembly?: Assembly;
  noAssembly?: Reason;
}

export type Source = Outline | { candidates: Ranking } | { absence: Reason };

export interface Spot {
  file: number;
  line: number;
}

export interface Origin extends Spot {
  fileName: string;
  function: string;
}

/** The head of a block, or an instruction. */
export interface Row extends Amounts {
  loop: number;
  block?: number;
  address?: string;
  text?: string;
  /** One for each level of inlining, innermost first. */
  origins?: Origin[];
  /** The row that it jumps to. */
  target?: number;
  callee?: Named;
}
