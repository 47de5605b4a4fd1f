/* The top of the page: the verdict, and the steps that follow from it. */
import type { JSX } from "preact";

import { hrefToConfigure } from "../configure/prefill";
import { backend } from "../data/backend";
import { usePlace } from "../data/place";
import { useResult } from "../data/result";
import { CopyButton } from "../parts/copy";
import { Icon } from "../parts/icon";
import { sentence, Wording } from "./advice";
import { describeChanges } from "./comparison";
import { evidenceOfCommand } from "./evidence";
import { forestOf, type Item, type Summary } from "./items";
import { Recommendations } from "./recommendations";

export const TRUST_TITLE = "How Far to Trust This";

/** What casts doubt on the figures stands far below them, so it is announced here. */
function Doubts({ items }: { items: Item[] }): JSX.Element | null {
  const [first, ...rest] = items.flatMap(
    ({ purpose, advice }) => (purpose === "trust" && advice) || [],
  );
  const show = () => document.querySelector(`[aria-label="${TRUST_TITLE}"]`)?.scrollIntoView();
  if (!first) return null;
  return (
    <button class="step flagged" onClick={show}>
      <Icon name="flag" />
      <span class="clipped">{sentence(first.message)}</span>
      {rest.length > 0 && <b>+{rest.length}</b>}
      <Icon name="down" />
    </button>
  );
}

function wordsOf({ value, remark }: Item) {
  return value === null ? `The verdict is unavailable ${remark ?? ""}` : value;
}

export function Lead({ summary: { items, text } }: { summary: Summary }): JSX.Element {
  const [result, place] = [useResult(), usePlace()];
  const [verdict, ...others] = forestOf(items, "verdict").roots;
  const baseline = place.get("baseline");
  const headline = baseline
    ? describeChanges(items, baseline, result.name)
    : verdict && wordsOf(verdict);
  /* The last command is the most specific. */
  const commands = items.filter(
    ({ isCommand, purpose }) => isCommand && purpose !== "recommendation",
  );
  return (
    <section class="lead" aria-label="Verdict">
      {headline && <p class="verdict">{headline}</p>}
      {verdict?.notes.map((advice) => (
        <p>
          <Wording advice={advice} />
        </p>
      ))}
      {others.map(({ value, notes }) => (
        <>
          <p class="verdict">{value}</p>
          {notes.map((advice) => (
            <p>
              <Wording advice={advice} />
            </p>
          ))}
        </>
      ))}
      {forestOf(items, "scope").roots.map(({ name, value }) => (
        <p class="muted clipped">
          <Icon name="filter" /> {name}: {value}
        </p>
      ))}
      <Recommendations roots={forestOf(items, "recommendation").roots} />
      <div class="steps">
        {commands.reverse().map(({ value, words }) => {
          const command = `${value}`;
          if (words && !backend.contents)
            return (
              <a class="step" href={hrefToConfigure(words)} title={command}>
                Configure {words[2]} <Icon name="onward" />
              </a>
            );
          const evidence = evidenceOfCommand(command, result, place);
          if (!evidence) return <code>{command}</code>;
          return (
            <a class="step" href={place.hrefAfresh(evidence.step)} title={command}>
              <span class="clipped">{evidence.label}</span> <Icon name="onward" />
            </a>
          );
        })}
        <Doubts items={items} />
      </div>
      <CopyButton
        label="Copy as text"
        text={
          baseline ? `Result 1 is ${baseline}, and Result 2 is ${result.name}.\n\n${text}` : text
        }
      />
    </section>
  );
}
