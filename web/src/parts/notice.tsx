/* What stands in the place of data that is not there. */
import "./notice.css";
import type { ComponentChildren, JSX } from "preact";
import type { Answer } from "../data/backend";

/** A message of the server's, which starts in lower case and has commands in backticks. */
export function Sentence({ text }: { text: string }): JSX.Element {
  const whole = text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
  return <>{whole.split("`").map((part, i) => (i % 2 ? <code>{part}</code> : part))}</>;
}

export function Notice(props: {
  text: string;
  hint?: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="notice" role="status">
      <p>
        <Sentence text={props.text} />
      </p>
      {props.hint && (
        <p class="muted">
          <Sentence text={props.hint} />
        </p>
      )}
      {props.children}
    </div>
  );
}

/** Shows an answer, dimmed while a newer one is on its way, or else why there is none. */
export function Answered<T>(props: {
  answer: Answer<T>;
  children: (value: T) => ComponentChildren;
}): JSX.Element {
  const { value, refusal, isStale } = props.answer;
  if (refusal) return <Notice text={refusal.message} hint={refusal.hint} />;
  return (
    <div class="pane answered" aria-busy={isStale}>
      {value === undefined ? (
        <div class="notice muted loading">Loading…</div>
      ) : (
        props.children(value)
      )}
    </div>
  );
}
