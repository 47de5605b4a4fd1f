import type { ComponentChildren, JSX } from "preact";
import type { Result } from "../data/result";
import { ComparePicker } from "./compare";

/** A tuning fork. */
function ProductMark(): JSX.Element {
  return (
    <span class="product">
      <svg viewBox="0 0 20 20" aria-hidden="true">
        <rect width="20" height="20" rx="5" />
        <path d="M7 4.5V9a3 3 0 0 0 6 0V4.5M10 12v4" />
      </svg>
      Attune
    </span>
  );
}

/** Says what is open. The children are controls, which stand at its end. */
export function Masthead(props: { result?: Result; children: ComponentChildren }): JSX.Element {
  const { result } = props;
  return (
    <header class="masthead">
      <ProductMark />
      {result && (
        <>
          <h1 class="clipped">{result.name}</h1>
          {result.analysis && <span class="badge">{result.analysis}</span>}

          <span class="program clipped muted" title={result.program}>
            {result.program}
          </span>
          <ComparePicker name={result.name} />
        </>
      )}
      <span class="spacer" />
      {props.children}
    </header>
  );
}
