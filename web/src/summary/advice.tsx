import type { JSX } from "preact";
import { usePlace } from "../data/place";
import { useResult } from "../data/result";
import { Icon } from "../parts/icon";
import { evidenceOfCommand } from "./evidence";
import type { Advice } from "./items";

/** Only a plain word gets a capital: a file or a function keeps its spelling. */
export function sentence(text: string): string {
  return `${text.replace(/^[a-z](?=[a-z]*[ ,'])/, (letter) => letter.toUpperCase())}.`;
}

/** A link to the view that shows the same, or else the command itself. */
function Command({ text }: { text: string }): JSX.Element {
  const place = usePlace();
  const evidence = evidenceOfCommand(text, useResult(), place);
  if (!evidence) return <code>{text}</code>;
  return (
    <a href={place.hrefAfresh(evidence.step)} title={text}>
      {evidence.label}
    </a>
  );
}

function Prose({ text }: { text: string }): JSX.Element {
  const pieces = sentence(text).split("`");
  return <>{pieces.map((piece, i) => (i % 2 ? <Command text={piece} /> : piece))}</>;
}

export function Wording({ advice }: { advice: Advice }): JSX.Element {
  return (
    <>
      <Prose text={advice.message} />{" "}
      {advice.hint && (
        <span class="muted">
          <Prose text={advice.hint} />
        </span>
      )}
    </>
  );
}

/** Advice with something to do about it is flagged. The rest only tells how to read a figure. */
export function Notes({ notes, about }: { notes: Advice[]; about?: string }): JSX.Element {
  return (
    <>
      {notes.map((advice) => (
        <p class={advice.hint ? "note flagged" : "note"} role="note">
          <Icon name={advice.hint ? "flag" : "info"} />
          <span>
            {about && <strong>{about}: </strong>}
            <Wording advice={advice} />
          </span>
        </p>
      ))}
    </>
  );
}
