/* Fits a name into a box, giving up what tells least about it first. */

/** Brackets that do not nest, a pair of colons, or any one character. */
const TOKENS = /operator(?:<=>|<<?|>>?|\(\))|->|::|./gsu;

/** The name's scopes and its last part, each without what is inside its template's brackets. */
function partsOf(name: string): string[] {
  const parts: string[] = [];
  let [part, angles, others] = ["", 0, 0];
  for (const [token] of name.matchAll(TOKENS)) {
    /* What opens a part is a type, as in Rust's <T as Trait>::f, and no list of arguments. */
    const isList = token === "<" && (angles > 0 || part !== "");
    if (angles > 0 || isList) {
      part += angles === 0 ? "<…>" : "";
      angles += isList ? 1 : token === ">" ? -1 : 0;
    } else if (token === "::" && others === 0) {
      parts.push(part);
      part = "";
    } else {
      others += "<([{".includes(token) ? 1 : others > 0 && ">)]}".includes(token) ? -1 : 0;
      part += token;
    }
  }
  return [...parts, part];
}

type Measure = (text: string) => number;

/** The most letters, of `all`, whose text fits. */
function countFitting(all: number, room: number, measure: (count: number) => number): number {
  let count = Math.min(Math.floor((all * room) / measure(all)), all);
  while (count > 0 && measure(count) > room) count--;
  return count;
}

/** Returns "" if too little would be left to read. */
export function fitName(name: string, room: number, measure: Measure): string {
  if (measure(name) <= room) return name;
  const parts = partsOf(name);
  let scope: string[] = [];
  while (parts.length > 1 && measure(parts.join("::")) > room) scope = [...(parts.shift() ?? "")];
  const text = parts.join("::");
  if (parts.length > 1) return text;
  if (measure(text) > room) {
    const letters = [...text];
    const head = (count: number) => `${letters.slice(0, count).join("")}…`;
    const count = countFitting(letters.length, room, (count) => measure(head(count)));
    return count > 1 ? head(count) : "";
  }
  /* A method such as `run` says little without some of its class. */
  const withScope = (count: number) => `${scope.slice(0, count).join("")}…::${text}`;
  const count = countFitting(scope.length, room, (count) => measure(withScope(count)));
  return count > 3 ? withScope(count) : text;
}
