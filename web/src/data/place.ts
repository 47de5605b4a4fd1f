/* Where the user is. All of it lives in the URL's fragment, so a link and the back button restore
 * it. Names are those of the command line's options wherever there is one. */
import { useEffect, useState } from "preact/hooks";

/** A name may repeat. Undefined, "" and [] all leave it out. */
export type Parameters = Record<string, string | number | readonly string[] | undefined>;

/** What decides which samples count, and how their stacks read. */
const SCOPE = ["r", "filter", "time-filter", "call-stack-mode", "inline-mode", "loop-mode"];

export function spell(parameters: Parameters, base = ""): string {
  const all = new URLSearchParams(base);
  for (const [name, value] of Object.entries(parameters)) {
    all.delete(name);
    for (const item of [value].flat())
      if (item !== undefined && item !== "") all.append(name, `${item}`);
  }
  all.sort();
  return all.toString();
}

export class Place {
  private readonly all: URLSearchParams;

  constructor(readonly text: string) {
    this.all = new URLSearchParams(text);
  }

  get(name: string): string | undefined {
    return this.all.get(name) ?? undefined;
  }

  list(name: string): string[] {
    return this.all.getAll(name);
  }

  /** The parameters that every question about the result carries. */
  get scope(): Parameters {
    return Object.fromEntries(SCOPE.map((name) => [name, this.list(name)]));
  }

  /** For a link. */
  href(changes: Parameters): string {
    return `#${spell(changes, this.text)}`;
  }

  /** For a link that keeps what is looked at, and nothing of how: no grouping, order or selection. */
  hrefAfresh(changes: Parameters): string {
    return `#${spell({ ...this.scope, baseline: this.get("baseline"), ...changes })}`;
  }
}

function here(): Place {
  return new Place(location.hash.slice(1));
}

/** A step that the back button undoes. */
export function go(changes: Parameters): void {
  location.hash = here().href(changes);
}

/** A change too small to be a step, such as a selection or a key typed into a search. */
export function adjust(changes: Parameters): void {
  history.replaceState(null, "", here().href(changes));
  dispatchEvent(new Event("hashchange"));
}

export function usePlace(): Place {
  const [, setText] = useState("");
  useEffect(() => {
    const follow = () => setText(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return here();
}
