import type { ComponentChildren, JSX } from "preact";
import type { Loop } from "./answers";

export function vectorsOf({ extension, width }: Loop): string {
  return width ? `${extension} ${width}-bit` : extension;
}

function describeLoop(loop: Loop): string {
  return [loop.name, vectorsOf(loop), loop.facts].filter(Boolean).join("\n");
}

export function LoopBadge(props: { loop: Loop; children: ComponentChildren }): JSX.Element {
  return (
    <span
      class={`badge loop-badge ${props.loop.width ? "vector" : ""}`}
      title={describeLoop(props.loop)}
    >
      {props.children}
    </span>
  );
}

/** The loops of a listing, for drawing them as brackets: one lane for each depth of nesting. */
export class Nest {
  /** Each loop after those around it. */
  private readonly chains = new Map<number, Loop[]>();
  readonly depth: number = 0;

  constructor(loops: Loop[]) {
    for (const loop of [...loops].sort((a, b) => a.id - b.id)) {
      const chain = [...this.around(loop.parent), loop];
      this.chains.set(loop.id, chain);
      this.depth = Math.max(this.depth, chain.length);
    }
  }

  around(innermost: number): Loop[] {
    return this.chains.get(innermost) ?? [];
  }
}

export function Brackets(props: { loops: Loop[]; row: number }): JSX.Element {
  return (
    <span class="lanes" role="gridcell" aria-label={props.loops.at(-1)?.name}>
      {props.loops.map((loop) => (
        <span
          class={[
            loop.width && "vector",
            loop.first === props.row && "first",
            loop.last === props.row && "last",
          ]
            .filter(Boolean)
            .join(" ")}
          title={describeLoop(loop)}
        />
      ))}
    </span>
  );
}
