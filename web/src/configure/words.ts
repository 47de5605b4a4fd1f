/* Words as a POSIX shell quotes them. No shell ever runs, so nothing is expanded. */

export function quote(word: string): string {
  return /^[\w%+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

const PIECE = /'([^']*)'|"((?:[^"\\]|\\[^])*)"|\\([^])|([^\s'"\\]+)/g;
const WORD = new RegExp(`(?:${PIECE.source})+`, "g");

/** Undefined if a quote is left open. */
export function split(text: string): string[] | undefined {
  if (text.replace(WORD, "").trim()) return undefined;
  const unquote = (_: string, single?: string, double?: string, escaped?: string, plain = "") =>
    single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? plain;
  return (text.match(WORD) ?? []).map((word) => word.replace(PIECE, unquote));
}
