/* Filters as the command line spells them. Only the first "=" has a meaning. */

export interface Condition {
  text: string;
  column: string;
  isNegated: boolean;
  value: string;
}

export function readCondition(text: string): Condition {
  const [, column = text, not, value = ""] = /^([^=]*?)(!?)=(.*)$/s.exec(text) ?? [];
  return { text, column, isNegated: !!not, value };
}

export function spellCondition(column: string, isNegated: boolean, value: string): string {
  return `${column}${isNegated ? "!" : ""}=${value}`;
}

/** An end that is left open is "". */
export type Range = [begin: string, end: string];

export function readRanges(texts: string[]): Range[] {
  return texts
    .flatMap((text) => text.split(","))
    .map((range) => {
      const [begin = "", end = ""] = range.split(":");
      return [begin, end];
    });
}

export function describeRanges(ranges: Range[]): string {
  if (ranges.length !== 1) return ranges.length > 0 ? `${ranges.length} ranges` : "";
  const [begin, end] = ranges[0] as Range;
  const digits = begin && end ? Math.ceil(-Math.log10(Number(end) - Number(begin))) + 2 : 0;
  const short = (text: string) =>
    Number(Number(text).toFixed(Math.min(Math.max(digits || 0, 3), 9)));
  if (begin && end) return `${short(begin)}–${short(end)}s`;
  return begin ? `from ${short(begin)}s` : end ? `until ${short(end)}s` : "all";
}
