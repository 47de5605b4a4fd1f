/* What the tokenizer knows of each language. */
import type { Colour, Language, Rule } from "./tokenize";

const escaped = (text: string) => text.replace(/[^\w]/g, "\\$&");

/** Ends at the first `closer`. */
const raw = (closer: string) => new RegExp(`(?<close>${escaped(closer)})`, "g");

/** Ends at the first `closer` that no backslash escapes. */
const cooked = (closer: string) => new RegExp(`\\\\.|(?<close>${escaped(closer)})`, "g");

function rule(colour: Colour, pattern: RegExp, inside?: Rule["inside"]): Rule {
  return { colour, pattern: new RegExp(pattern, `${pattern.flags}y`), inside };
}

/** Closed by the pattern's first group, or the end of the line. */
function quoted(pattern: RegExp, marks = cooked): Rule {
  const known = { '"': marks('"'), "'": marks("'") };
  const inside = (opening: RegExpExecArray) => known[opening[1] as keyof typeof known];
  return { ...rule("string", pattern, inside), endsWithLine: true };
}

const NUMBER = rule("number", /\.?\d(?:[eEpP][+-]|\w|'(?=\w)|\.(?![.a-zA-Z_]{2}|\.))*/);
const CHARACTER = rule("string", /'(?:\\.[^']{0,9}|[^'\\]{1,2})'/);
const LINE_COMMENT = rule("comment", /\/\/.*/s);
const COMMENTS = [LINE_COMMENT, rule("comment", /\/\*/, () => raw("*/"))];
const ANNOTATION = rule("directive", /@[\w.]+/);
const PREPROCESSOR = rule("directive", /^\s*#\s*\w+(?:\s*<[^>]*>)?/);
const C_LIKE = [...COMMENTS, quoted(/(")/), CHARACTER, NUMBER];

function language(rules: Rule[], keywords: string, types: string, ignoresCase = false): Language {
  const colours = new Map<string, Colour>();
  for (const word of keywords.split(/\s+/)) colours.set(word, "keyword");
  for (const word of types.split(/\s+/)) colours.set(word, "type");
  const colourOf = (word: string, next: string) =>
    colours.get(ignoresCase ? word.toLowerCase() : word) ??
    (/\w_t$/.test(word) ? "type" : next === "(" && /^\w/.test(word) ? "name" : undefined);
  return { rules, colourOf };
}

const CONTROL = "break case continue default do else for if return switch while";
const OBJECTS = "catch class false new this throw true try";

const C = language(
  [
    PREPROCESSOR,
    rule("string", /(?:u8|[uUL])?R"([^\s()\\]{0,16})\(/, ([, tag]) => raw(`)${tag}"`)),
    ...C_LIKE,
  ],
  `${CONTROL} ${OBJECTS} alignas alignof asm auto co_await co_return co_yield concept const
  const_cast consteval constexpr constinit decltype delete dynamic_cast enum explicit extern final
  friend goto inline mutable namespace noexcept NULL nullptr operator override private protected
  public register reinterpret_cast requires restrict sizeof static static_assert static_cast struct
  template thread_local typedef typeid typename typeof union using virtual volatile _Atomic`,
  "bool char double float int long short signed unsigned void _Bool",
);

function fortran(...comments: Rule[]): Language {
  return language(
    [
      PREPROCESSOR,
      rule("directive", /!\$\w*/),
      ...comments,
      rule("comment", /!.*/s),
      quoted(/(["'])/, raw),
      rule("keyword", /\.[a-z]+\./i),
      NUMBER,
    ],
    `allocatable allocate associate block call case close common concurrent contains continue cycle
    data deallocate default dimension do elemental else elseif end enddo endif exit external forall
    format function goto if implicit in inout intent interface module none only open optional out
    parameter pointer print private procedure program public pure read recursive result return save
    select stop subroutine target then use where while write`,
    "character class complex double integer logical precision real type",
    true,
  );
}

const RUST = language(
  [
    LINE_COMMENT,
    rule("comment", /\/\*/, () => /(?<open>\/\*)|(?<close>\*\/)/g),
    rule("string", /[bc]?r(#*)"/, ([, hashes]) => raw(`"${hashes}`)),
    rule("string", /"/, () => cooked('"')),
    CHARACTER,
    rule("directive", /#!?\[\w+\]?|'\w+|\w+!(?=[([{])/),
    NUMBER,
  ],
  `as async await break const continue crate dyn else enum extern false fn for if impl in let loop
  match mod move mut pub ref return self static struct super trait true type unsafe use where while`,
  "bool char f32 f64 i8 i16 i32 i64 i128 isize Self str u8 u16 u32 u64 u128 usize",
);

const GO = language(
  [rule("string", /`/, () => raw("`")), ...C_LIKE],
  `break case chan const continue default defer else fallthrough false for func go goto if import
  interface iota map nil package range return select struct switch true type var`,
  `any bool byte complex64 complex128 error float32 float64 int int8 int16 int32 int64 rune string
  uint uint8 uint16 uint32 uint64 uintptr`,
);

const MANAGED = `${CONTROL} ${OBJECTS} abstract enum finally interface null private protected public
  record sealed static var volatile`;

const JAVA = language(
  [rule("string", /"""/, () => cooked('"""')), ANNOTATION, ...C_LIKE],
  `${MANAGED} assert extends final implements import instanceof native package super synchronized
  throws transient yield`,
  "boolean byte char double float int long short void",
);

const C_SHARP = language(
  [
    PREPROCESSOR,
    rule("string", /"{3,}/, ([quotes]) => raw(quotes)),
    rule("string", /\$?@\$?"/, () => /""|(?<close>")/g),
    ...C_LIKE,
  ],
  `${MANAGED} as async await base checked const delegate event extern fixed foreach get goto in
  internal is lock namespace operator out override params partial readonly ref set sizeof stackalloc
  struct typeof unchecked unsafe using virtual where yield`,
  "bool byte char decimal double float int long object sbyte short string uint ulong ushort void",
);

const PYTHON = language(
  [
    rule("comment", /#.*/s),
    rule("string", /[rbfu]{0,2}("""|''')/i, (opening) => cooked(opening[1] as string)),
    quoted(/[rbfu]{0,2}(["'])/i),
    rule("directive", /^\s*@[\w.]+/),
    rule("number", /\.?\d(?:[eE][+-]|[\w.])*/),
  ],
  `and as assert async await break class continue def del elif else except False finally for from
  global if import in is lambda None nonlocal not or pass raise return True try while with yield`,
  "bool bytes dict float int list set str tuple",
);

const JAVASCRIPT = language(
  [
    ...COMMENTS,
    quoted(/(["'])/),
    rule("string", /`/, () => cooked("`")),
    /* A slash divides, unless it stands where a value begins. */
    rule(
      "string",
      /\/(?<=(?:^|[=(,:!&|?{;[]|return)\s*\/)(?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\[])+\/\w*/,
    ),
    ANNOTATION,
    NUMBER,
  ],
  `${CONTROL} ${OBJECTS} async await const delete export extends finally from function import in
  instanceof interface let null of static super typeof undefined var void yield`,
  "boolean number string",
);

const REGISTER = rule(
  "type",
  /%?(?:[re]?(?:[abcd]x|[sd]i|[sbi]p)|[abcd][lh]|(?:[sd]i|[sb]p)l|r\d+[dwb]?|[xyzt]?mm\d+|k[0-7]|st\d|[c-gs]s)\b/,
);

/** As the decoder writes an instruction. */
export const INSTRUCTION: Language = {
  rules: [
    rule("keyword", /^(?:(?:lock|rep\w*|notrack|bnd) )*\w+/),
    rule("string", /<.*/s),
    rule("comment", /\w+ ptr\b/),
    REGISTER,
    NUMBER,
  ],
  colourOf: () => undefined,
};

const ASSEMBLER: Language = {
  rules: [
    rule("directive", /^\s*(?:#(?:include|define|undef|if\w*|el\w+|endif)\b|\.\w+(?![\w.]*:))/),
    rule("comment", /#(?!\d).*|;\s.*/s),
    rule("name", /^\s*[\w.$()]+:/),
    rule("keyword", /^\s+[a-z]\w*/i),
    REGISTER,
    ...C_LIKE,
  ],
  colourOf: () => undefined,
};

const PLAIN: Language = { rules: [], colourOf: () => undefined };

const BY_ENDING: [RegExp, Language][] = [
  [/\.(c|h|[ch]pp|[ch]xx|[ch]\+\+|cc|hh|tcc|[it]pp|inc|inl|def|cuh?)$/i, C],
  [/\.(f|for|f77|ftn)$/i, fortran(rule("comment", /^[c*].*/is))],
  [/\.f\d\d$/i, fortran()],
  [/\.rs$/, RUST],
  [/\.go$/, GO],
  [/\.java$/, JAVA],
  [/\.cs$/, C_SHARP],
  [/\.py[xi]?$/, PYTHON],
  [/\.[cm]?[jt]sx?$/, JAVASCRIPT],
  [/\.(s|asm)$/i, ASSEMBLER],
  /* The headers of C++ have no ending. */
  [/^[^.]*$/, C],
];

export function languageOf(fileName: string): Language {
  return BY_ENDING.find(([ending]) => ending.test(fileName))?.[1] ?? PLAIN;
}
