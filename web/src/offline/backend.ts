/* Answers from the file that `attune export html` wrote; see src/view/offline/. An answer is given
 * only for the very question that it was made for, but for the parameters that are named here. */
import { Refusal, type Backend, type Contents } from "../data/backend";
import { Place, spell, type Parameters } from "../data/place";
import type { Rows } from "../grid/answer";
import type { Objects, Ranking } from "../source/answers";

interface Index extends Omit<Contents, "scope"> {
  name: string;
  scope: [string, string][];
  /** The questions, in the order of their answers. */
  index: [string, Parameters][];
}

export const NEEDS_SERVER = "whoever has the result can see that with `attune gui`";

/** The views work these out for themselves, from an answer about more than they asked for. */
const OWN_WORK: Record<string, string[]> = {
  grid: "sort-asc sort-desc search open hot select first count column expand".split(" "),
  timeline: ["start", "end", "bin-count", "tracks"],
  "source-objects": ["search"],
};

const MISSING: Record<string, string> = {
  stacks: "this file has no list of a row's stacks, but the row opens into its callers or callees",
  source: "this file has the source of only the hottest functions, where that was found",
};

async function unpack<T>(element: Element): Promise<T> {
  const text = atob(element.textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

class FileBackend implements Backend {
  private readonly elements = new Map<string, Element>();
  private readonly answers = new Map<string, Promise<unknown>>();
  readonly contents: Contents;

  constructor(index: Index, elements: Element[]) {
    index.index.forEach(([question, key], i) =>
      this.elements.set(`${question}?${spell(key)}`, elements[i] as Element),
    );
    const scope = new Place(`${new URLSearchParams([["r", index.name], ...index.scope])}`).scope;
    this.contents = { ...index, scope };
  }

  async order(): Promise<never> {
    throw new Refusal("an exported file cannot run anything", NEEDS_SERVER);
  }

  async ask(question: string, query: string): Promise<unknown> {
    const asked = new Place(query);
    const { scope, hasSource } = this.contents;
    for (const [name, own] of Object.entries(scope))
      if (asked.get(name) && spell({ [name]: asked.list(name) }) !== spell({ [name]: own }))
        throw new Refusal("this file has only one result, filter and set of modes", NEEDS_SERVER);
    if (question.startsWith("source") && !hasSource)
      throw new Refusal(
        "this file has no source text",
        "`attune export html -with-source` adds it",
      );
    const known = [...Object.keys(scope), ...(OWN_WORK[question] ?? [])];
    const key = new Place(spell(Object.fromEntries(known.map((name) => [name, []])), query));
    if (question === "grid") return this.grid(key);
    if (question === "source") return this.source(key);
    if (question === "source-objects") return this.objects(key, asked.get("search") ?? "");
    return this.read(question, key);
  }

  private has(question: string, key: Place): boolean {
    return this.elements.has(`${question}?${key.text}`);
  }

  private lack(question: string, key: Place): Refusal {
    const { metrics } = this.contents;
    const metric = key.get("metric");
    const text = key.get("focus")
      ? "this file has the callers and callees of only the hottest functions, by the usual metrics"
      : metric && !metrics.includes(metric) && question !== "stacks"
        ? `this file has that only by ${metrics.join(", ")}`
        : MISSING[question];
    return new Refusal(text ?? "that is not in this file", NEEDS_SERVER);
  }

  private async read<T>(question: string, key: Place): Promise<T> {
    const name = `${question}?${key.text}`;
    const element = this.elements.get(name);
    if (!element) throw this.lack(question, key);
    if (!this.answers.has(name)) this.answers.set(name, unpack(element));
    const answer = (await this.answers.get(name)) as { error?: string; hint?: string };
    if (answer.error) throw new Refusal(answer.error, answer.hint);
    return answer as T;
  }

  /** The answer says which levels it has, so other ones under the same first level will do. */
  private async grid(asked: Place): Promise<Rows> {
    const first = (list?: string) => list?.split(",")[0];
    const list = asked.get("group-by");
    const levels = this.contents.groupings.find((own) => first(own) === first(list)) ?? list;
    const key = new Place(spell({ "group-by": levels }, asked.text));
    if (this.has("grid", key)) return this.read("grid", key);
    const rows = await this.read<Rows>("grid", new Place(spell({ metric: [] }, key.text)));
    const interest = key.get("metric") ?? rows.interest;
    if (!rows.columns.some(({ metric }) => metric === interest)) throw this.lack("grid", key);
    return { ...rows, interest };
  }

  private async objects(key: Place, search: string): Promise<Objects> {
    const { list, whole } = await this.read<Ranking>("source-objects", key);
    if (list.length === 0) throw new Refusal("none of the hottest functions has source text");
    const found = list.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()));
    return {
      functions: { list: found, count: found.length, whole },
      files: { list: [], count: 0, whole },
    };
  }

  /** Views name a function in several ways. */
  private async source(key: Place): Promise<unknown> {
    const wanted = key.list("source-object");
    const { functions } = await this.objects(new Place(spell({ metric: key.get("metric") })), "");
    const list = functions.list.filter(({ object, name, module }) =>
      wanted.every((part) => [...object, `function=${name}`, `module=${module}`].includes(part)),
    );
    if (list.length === 0 || !wanted.some((part) => part.startsWith("function=")))
      throw this.lack("source", key);
    if (list.length > 1) return { candidates: { ...functions, list, count: list.length } };
    return this.read("source", new Place(spell({ "source-object": list[0]?.object }, key.text)));
  }
}

/** Undefined if the page came from a server. */
export async function openFile(): Promise<Backend | undefined> {
  const elements = [...document.querySelectorAll("script[type='text/plain']")];
  const last = elements.at(-1);
  return last && new FileBackend(await unpack<Index>(last), elements);
}
