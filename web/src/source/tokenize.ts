/* Splits code into coloured pieces, a line at a time. All that a line needs to know of those before
 * it is the comment or string that they left open. */

export type Colour = "comment" | "string" | "number" | "keyword" | "type" | "directive" | "name";

export interface Token {
  text: string;
  colour?: Colour;
}

export interface Rule {
  /** Sticky. */
  pattern: RegExp;
  colour: Colour;
  /** If the pattern only opens something: finds its `close`, an `open` that nests, and escapes. */
  inside?: (opening: RegExpExecArray) => RegExp;
  /** Unless a backslash joins the next. */
  endsWithLine?: boolean;
}

export interface Language {
  rules: Rule[];
  /** Of a word that no rule took. */
  colourOf: (word: string, next: string) => Colour | undefined;
}

interface Open {
  rule: Rule;
  marks: RegExp;
  depth: number;
}

const WORD = /[\p{L}_$][\p{L}\p{N}_$]*|\s+|[^]/uy;

/** Where what is open ends in the line, and what is left open then. */
function close(text: string, from: number, open: Open): [number, Open | undefined] {
  let { depth } = open;
  open.marks.lastIndex = from;
  for (let mark; (mark = open.marks.exec(text)); ) {
    if (mark.groups?.open) depth++;
    if (mark.groups?.close && --depth === 0) return [open.marks.lastIndex, undefined];
  }
  const goesOn = !open.rule.endsWithLine || text.endsWith("\\");
  return [text.length, goesOn ? { ...open, depth } : undefined];
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Adds the line's tokens to `out`, if there is one. Returns what the line leaves open. */
function scan(language: Language, text: string, open?: Open, out?: Token[]): Open | undefined {
  let at = 0;
  const take = (end: number, colour?: Colour) => {
    const last = out?.at(-1);
    if (last && last.colour === colour) last.text += text.slice(at, end);
    else out?.push({ text: text.slice(at, end), colour });
    at = end;
  };
  const finish = (opened: Open) => {
    const [end, left] = close(text, at, opened);
    take(end, opened.rule.colour);
    return left;
  };
  open &&= finish(open);
  while (at < text.length) {
    let match = null as RegExpExecArray | null;
    const rule = language.rules.find(({ pattern }) => (match = matchAt(pattern, text, at)));
    match ??= matchAt(WORD, text, at) as RegExpExecArray;
    const end = at + match[0].length;
    take(end, rule ? rule.colour : out && language.colourOf(match[0], text.charAt(end)));
    if (rule?.inside) open = finish({ rule, marks: rule.inside(match), depth: 1 });
  }
  return open;
}

export function tokenize(language: Language, text: string, open?: Open): Token[] {
  const tokens: Token[] = [];
  scan(language, text, open, tokens);
  return tokens;
}

/** A file whose lines can be coloured in any order. */
export class Text {
  readonly lines: string[];
  private readonly openBefore: (Open | undefined)[] = [undefined];

  constructor(
    text: string,
    private readonly language: Language,
  ) {
    this.lines = text.split("\n").slice(0, -1);
  }

  /** Of the line's first `limit` characters. Lines count from 0. */
  tokens(line: number, limit: number): Token[] {
    for (let known; (known = this.openBefore.length - 1) < line; )
      this.openBefore.push(scan(this.language, this.lines[known] ?? "", this.openBefore[known]));
    return tokenize(this.language, this.lines[line]?.slice(0, limit) ?? "", this.openBefore[line]);
  }
}
