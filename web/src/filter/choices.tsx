/* The values of one attribute, to keep or to leave out. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../data/backend";
import { format, formatShare, type Unit } from "../data/format";
import { go, usePlace } from "../data/place";
import { useInterest } from "../data/result";
import { Answered } from "../parts/notice";
import { readCondition, spellCondition } from "./conditions";

interface Choice {
  name: string;
  amount?: number;
}

interface Choices {
  /** The largest of those that the search finds. */
  choices: Choice[];
  count: number;
  /** The Data of Interest, unless the values have none of that. */
  metric: string;
  unit: Unit;
  total: number;
}

/** These nest, and a sample counts for the innermost. */
const NESTING = ["task", "task-domain", "frame-domain", "region"];

function moveFocus(event: KeyboardEvent) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const all = [...(event.currentTarget as HTMLElement).querySelectorAll("input")];
  all[all.indexOf(event.target as HTMLInputElement) + step]?.focus();
}

function Entry(props: {
  choice: Choice;
  total: number;
  unit: Unit;
  isChecked: boolean;
  toggle: () => void;
}): JSX.Element {
  const { name, amount } = props.choice;
  return (
    <label class="filter-choice" title={name}>
      <input type="checkbox" checked={props.isChecked} onChange={props.toggle} />
      <span class="clipped">{name}</span>
      <span class="muted">{format(amount, props.unit)}</span>
      <span style={{ "--share": `${(100 * (amount ?? 0)) / (props.total || 1)}%` }} class="share">
        {amount !== undefined && formatShare(amount, props.total)}
      </span>
    </label>
  );
}

export function ChoiceList({ column }: { column: string }): JSX.Element {
  const place = usePlace();
  const interest = useInterest().title;
  const conditions = place.list("filter").map(readCondition);
  const own = conditions.filter((condition) => condition.column === column);
  const others = conditions.filter((other) => !own.includes(other)).map(({ text }) => text);
  const [search, setSearch] = useState("");
  const [wantsOut, setWantsOut] = useState(false);
  const isOut = own[0]?.isNegated ?? wantsOut;
  const names = own.filter(({ isNegated }) => isNegated === isOut).map(({ value }) => value);
  /* Of the other sign, which a view added. Their chips show them. */
  const opposed = own.filter(({ isNegated }) => isNegated !== isOut).map(({ text }) => text);
  const choose = (values: string[], isNegated = isOut) => {
    setWantsOut(isNegated);
    const texts = values.map((value) => spellCondition(column, isNegated, value));
    go({ filter: [...others, ...texts, ...opposed] });
  };
  const toggle = (name: string) =>
    choose(names.includes(name) ? names.filter((other) => other !== name) : [...names, name]);
  const question = { ...place.scope, filter: others, "group-by": column, metric: interest, search };
  const answer = useAnswer<Choices>("choices", question);
  const withChosen = (choices: Choice[]) => [
    ...names
      .filter((name) => !search && !choices.some((choice) => choice.name === name))
      .map((name) => ({ name })),
    ...choices,
  ];
  return (
    <div class="filter-choices" onKeyDown={moveFocus}>
      <div class="filter-line">
        <input
          type="search"
          placeholder="Search"
          aria-label="Search the values"
          value={search}
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
        <button aria-pressed={!isOut} onClick={() => choose(names, false)}>
          Keep
        </button>
        <button aria-pressed={isOut} onClick={() => choose(names, true)}>
          Leave out
        </button>
        <button class="quiet" disabled={names.length === 0} onClick={() => choose([])}>
          Reset
        </button>
      </div>
      <Answered answer={answer}>
        {({ choices, count, metric, unit, total }) => (
          <>
            <div class="filter-list">
              {withChosen(choices).map((choice) => (
                <Entry
                  key={choice.name}
                  choice={choice}
                  total={total}
                  unit={unit}
                  isChecked={names.includes(choice.name)}
                  toggle={() => toggle(choice.name)}
                />
              ))}
            </div>
            <p class="muted">
              {count === 0
                ? `Nothing ${search ? "has this text" : "passes the other filters"}.`
                : `Shares are of the ${metric} that the other filters keep.`}
              {count > choices.length &&
                ` These are the largest ${choices.length} of ${format(count, "number")}: search for the others.`}
              {NESTING.includes(column) &&
                " A share is without what is nested inside, which the filter keeps too."}
            </p>
          </>
        )}
      </Answered>
    </div>
  );
}
