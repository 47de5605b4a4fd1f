/* What a metric, a column or a line of the summary means, from the result's glossary. */
import "./help.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useResult } from "../data/result";
import { Tooltip, type Point } from "./floating";
import { Icon } from "./icon";

interface Entry {
  term: string;
  text: string;
}

/** A title such as "CPU Time:Spin Time:Self" reads as the longest terms that make it up. */
function lookUp(glossary: Record<string, string>, title: string): Entry[] {
  const parts = title.split(":");
  const entries: Entry[] = [];
  for (let first = 0; first < parts.length; first++) {
    for (let end = parts.length; end > first; end--) {
      const term = parts.slice(first, end).join(":");
      if (!Object.hasOwn(glossary, term)) continue;
      entries.push({ term: term.replaceAll(":", ": "), text: glossary[term] as string });
      first = end - 1;
      break;
    }
  }
  return entries;
}

/** A mark that explains the title on hover and on focus. Nothing, if there is nothing to say. */
export function Help({ title }: { title: string }): JSX.Element | null {
  const entries = lookUp(useResult().glossary, title);
  const [at, setAt] = useState<Point>();
  if (entries.length === 0) return null;
  const show = ({ currentTarget }: JSX.TargetedEvent<HTMLElement>) => {
    const { left, bottom } = currentTarget.getBoundingClientRect();
    setAt({ x: left, y: bottom - 8 });
  };
  const hide = () => setAt(undefined);
  return (
    <span
      class="help"
      role="img"
      aria-label="Help"
      aria-description={entries.map(({ text }) => text).join(" ")}
      tabIndex={0}
      onPointerEnter={show}
      onPointerLeave={hide}
      onFocus={show}
      onBlur={hide}
      onClick={(event) => event.stopPropagation()}
      onKeyDown={({ key }) => key === "Escape" && hide()}
    >
      <Icon name="help" />
      {at && (
        <Tooltip at={at}>
          {entries.map(({ term, text }) => (
            <p>
              <strong>{term}</strong> {text}
            </p>
          ))}
        </Tooltip>
      )}
    </span>
  );
}
