/* The answers so far, from which any range can be drawn at once while a finer one is on its way. */
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { useAnswer, type Answer } from "../data/backend";
import { spell, type Parameters } from "../data/place";
import { rangeOf, type Contents, type Range, type Stretch } from "./answers";
import { lengthOf, type Scale } from "./scale";

/** What one answer has of a track, and the part of the run to draw from it. */
export interface Piece {
  stretch: Stretch;
  contents: Contents;
  range: Range;
}

export class Store {
  private readonly known = new Map<number, { widest: Stretch; latest: Stretch }>();
  latest?: Stretch;

  constructor(readonly key: string) {}

  add(latest: Stretch): void {
    this.latest = latest;
    for (const id of Object.keys(latest.tracks).map(Number)) {
      const old = this.known.get(id)?.widest ?? latest;
      const widest = lengthOf(rangeOf(old)) > lengthOf(rangeOf(latest)) ? old : latest;
      this.known.set(id, { widest, latest });
    }
  }

  /** From the latest answer where it reaches, and from the widest beside that. */
  pieces(id: number, scale: Scale): Piece[] {
    const known = this.known.get(id);
    if (!known) return [];
    const [begin, end] = rangeOf(known.latest);
    const [first, last] = rangeOf(known.widest);
    const piece = (stretch: Stretch, from: number, to: number): Piece => ({
      stretch,
      contents: stretch.tracks[id] as Contents,
      range: [Math.max(from, scale.range[0]), Math.min(to, scale.range[1])],
    });
    return [
      piece(known.widest, first, Math.min(begin, last)),
      piece(known.latest, begin, end),
      piece(known.widest, Math.max(end, first), last),
    ].filter(({ range }) => lengthOf(range) > scale.step / 2);
  }
}

/** Parameters that follow others once those have rested. The first come at once. */
export function useRested(parameters: Parameters | undefined, delay: number) {
  const [rested, setRested] = useState(parameters);
  const key = parameters && spell(parameters);
  useEffect(() => {
    const timer = setTimeout(() => setRested(parameters), rested ? delay : 0);
    return () => clearTimeout(timer);
  }, [key]);
  return { rested, isBehind: key !== (rested && spell(rested)) };
}

/** Asks for what is visible. An answer may be about more than that, as the offline page's is. */
export function useStore(
  scope: Parameters,
  scale: Scale,
  ids: number[],
): { store: Store; answer: Answer<Stretch> } {
  /* Bins of a whole number of nanoseconds are all alike, which keeps the answer short. */
  const bin = Math.ceil(scale.step * 1e9);
  const start = Math.floor(scale.range[0] * 1e9);
  const count = Math.min(Math.ceil((scale.range[1] * 1e9 - start) / bin), 8192);
  const wanted = {
    ...scope,
    start: (start / 1e9).toFixed(9),
    end: ((start + bin * count) / 1e9).toFixed(9),
    "bin-count": count,
    tracks: ids.join(","),
  };
  const { rested, isBehind } = useRested(scale.width > 0 && ids.length ? wanted : undefined, 30);
  const answer = useAnswer<Stretch>("timeline", rested);
  const store = useRef(new Store(""));
  useMemo(() => {
    if (!answer.value || !rested) return;
    const key = spell(Object.fromEntries(Object.keys(scope).map((name) => [name, rested[name]])));
    if (store.current.key !== key) store.current = new Store(key);
    store.current.add(answer.value);
  }, [answer.value]);
  return { store: store.current, answer: { ...answer, isStale: answer.isStale || isBehind } };
}
