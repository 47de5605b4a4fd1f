/* Frames as the call-stack pane and the flame graph both show them. */
import type { Parameters } from "../data/place";

export const KIND_TITLES = {
  user: "Your code",
  system: "System library",
  runtime: "Parallel runtime",
  kernel: "Kernel",
  marker: "Not known",
};

export type Kind = keyof typeof KIND_TITLES;

export interface Code {
  name: string;
  fullName: string;
  module: string;
  /** "" and 0 if unknown. */
  file: string;
  line: number;
  kind: Kind;
  isInlined: boolean;
}

type Named = Omit<Code, "kind" | "isInlined">;

/** A marker, such as [Truncated], is its own module and has no code to show. */
export function isMarker(code: Named): boolean {
  return code.name === code.module && code.name.startsWith("[");
}

export function placeOf({ file, line }: Named): string {
  return line ? `${file}:${line}` : file;
}

/** The step to the source view. Without a line, that opens at the hottest. */
export function toSource(code: Named, line?: number): Parameters {
  if (code.name.startsWith("[Loop") && code.file)
    return { view: "source", "source-object": `source-file=${code.file}`, line: code.line };
  const object = [`function=${code.fullName || code.name}`, `module=${code.module}`];
  return { view: "source", "source-object": object, line: line || undefined };
}
