/* The stacks of one row of a grid, one at a time and heaviest first. */
import "./pane.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../data/backend";
import { format, formatShare, type Unit } from "../data/format";
import { adjust, spell, usePlace } from "../data/place";
import { useInterest } from "../data/result";
import { lastPart } from "../grid/cells";
import { Icon, type IconName } from "../parts/icon";
import { Answered, Notice } from "../parts/notice";
import { isMarker, KIND_TITLES, placeOf, toSource, type Code } from "./code";

const ROLES = {
  own: { label: "Waited", help: "The stacks that waited or spun" },
  blocker: { label: "Held by", help: "The stacks that held or signalled the object meanwhile" },
  maker: { label: "Made at", help: "Where the object was made, or else first waited for" },
};

const MEMORY_ROLES = {
  ...ROLES,
  own: { label: "Used at", help: "The stacks that read or wrote the memory" },
  maker: { label: "Allocated at", help: "The stacks that allocated the memory" },
};

type Role = keyof typeof ROLES;

interface Stack {
  amount: number;
  /** Innermost first. `count` is above 1 for a call that repeats itself. */
  frames: (Code & { count: number })[];
  omittedCount: number;
}

interface Stacks {
  metric: string;
  unit: Unit;
  isOfMemory: boolean;
  roles: Role[];
  role: Role;
  index: number;
  count: number;
  total: number;
  /** The sum of the stacks before this one. */
  heavier: number;
  stack?: Stack;
}

/** The scope gives way first, so that the function's own name stays. */
function Name({ text }: { text: string }): JSX.Element {
  const start = Math.max(lastPart(text) - "::".length, 0);
  return (
    <span class="stack-name">
      {start > 0 && <span class="clipped muted">{text.slice(0, start)}</span>}
      <span class="clipped">{text.slice(start)}</span>
    </span>
  );
}

function Frames(props: { stack: Stack; role: Role; example: string }): JSX.Element {
  const { stack, role } = props;
  const place = usePlace();
  /* The amounts are those of the code that waited, of which the others' source has none. */
  const metric = role === "own" ? place.get("metric") : undefined;
  if (stack.frames.length === 0)
    return (
      <Notice text="no stack is known for this part" hint={`${props.example}, for one, has none`} />
    );
  return (
    <ol class="stack-frames" aria-label="Frames, innermost first">
      {stack.frames.map((frame) => (
        <li style={{ "--kind": `var(--code-${frame.kind})` }}>
          <a
            href={
              isMarker(frame) ? undefined : place.href({ ...toSource(frame, frame.line), metric })
            }
            title={`${frame.fullName || frame.name}\n${KIND_TITLES[frame.kind]}`}
          >
            <span class="stack-line">
              <Name text={frame.name} />
              {frame.count > 1 && <span class="stack-tag">×{format(frame.count, "number")}</span>}
              {frame.isInlined && <span class="stack-tag">inlined</span>}
            </span>
            {!isMarker(frame) && (
              <span class="stack-line muted">
                <span class="clipped">
                  {[placeOf(frame), frame.module].filter(Boolean).join(" · ")}
                </span>
              </span>
            )}
          </a>
        </li>
      ))}
      {stack.omittedCount > 0 && (
        <li class="muted">and {format(stack.omittedCount, "number")} callers more</li>
      )}
    </ol>
  );
}

function Step(props: { label: string; icon: IconName; act: false | (() => void) }): JSX.Element {
  const { label, icon, act } = props;
  return (
    <button class="quiet" aria-label={label} aria-disabled={!act} onClick={act || undefined}>
      <Icon name={icon} />
    </button>
  );
}

function Pager(props: { stacks: Stacks; amount: number; turn: (index: number) => void }) {
  const { index, count, total, heavier, unit, metric } = props.stacks;
  const { amount, turn } = props;
  const percent = (part: number) => `${(100 * part) / total}%`;
  return (
    <div class="stack-pager">
      <div class="stack-line">
        <Step label="Previous stack" icon="left" act={index > 0 && (() => turn(index - 1))} />
        <span aria-live="polite">
          {format(index + 1, "number")} of {format(count, "number")}
        </span>
        <Step label="Next stack" icon="right" act={index + 1 < count && (() => turn(index + 1))} />
        <strong>{formatShare(amount, total)}</strong>
      </div>
      <div class="stack-bar" role="img" aria-label={`${formatShare(amount, total)} of the row`}>
        <span style={{ width: percent(heavier) }} />
        <span style={{ width: percent(amount) }} />
      </div>
      <div class="muted clipped">
        {format(amount, unit)} of {format(total, unit)} {metric.split(":").at(-1)}
      </div>
    </div>
  );
}

/** The full names of the functions that lead to a row of a tree: from the root, or from the innermost
 * frame, or with `skip` from its caller. */
export type Route = { callee: string[] } | { caller: string[]; skip: number };

/** `filters` select the row, as the command line spells them. */
export function StackPane(props: {
  filters: readonly string[];
  route?: Route;
  title: string;
}): JSX.Element {
  const place = usePlace();
  const question = {
    ...place.scope,
    ...props.route,
    row: props.filters,
    metric: useInterest().title,
    role: place.get("stack-role") ?? "own",
  };
  const key = spell(question);
  const [page, setPage] = useState({ key, index: 0 });
  const answer = useAnswer<Stacks>("stacks", {
    ...question,
    index: page.key === key ? page.index : 0,
  });
  return (
    <section class="pane stacks" aria-label="Call stacks">
      <h2 class="clipped" title={props.title}>
        <span class="muted">Stacks of</span> {props.title}
      </h2>
      <Answered answer={answer}>
        {(stacks) =>
          stacks.stack ? (
            <>
              {stacks.roles.length > 1 && (
                <div class="stack-roles" role="group" aria-label="Whose stacks">
                  {stacks.roles.map((name) => (
                    <button
                      aria-pressed={name === stacks.role}
                      title={(stacks.isOfMemory ? MEMORY_ROLES : ROLES)[name].help}
                      onClick={() => adjust({ "stack-role": name === "own" ? undefined : name })}
                    >
                      {(stacks.isOfMemory ? MEMORY_ROLES : ROLES)[name].label}
                    </button>
                  ))}
                </div>
              )}
              <Pager
                stacks={stacks}
                amount={stacks.stack.amount}
                turn={(index) => setPage({ key, index })}
              />
              <Frames
                stack={stacks.stack}
                role={stacks.role}
                example={stacks.isOfMemory ? "a global variable" : "a timeout"}
              />
            </>
          ) : (
            <Notice
              text={
                stacks.unit === "none"
                  ? `${stacks.metric} is unavailable`
                  : `this row has no ${stacks.metric} of its own`
              }
              hint={place.get("baseline") && "the baseline's stacks are not shown"}
            />
          )
        }
      </Answered>
    </section>
  );
}
