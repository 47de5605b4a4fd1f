import type { ComponentChildren, JSX } from "preact";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { usePlace } from "../data/place";
import { Notice } from "../parts/notice";

/** Keeps a fault in one part from blanking the page. Going anywhere else tries the part again. */
export function Boundary(props: { name: string; children: ComponentChildren }): JSX.Element {
  const [fault, retry] = useErrorBoundary((error) => reportError(error)) as [unknown, () => void];
  useEffect(retry, [usePlace().text]);
  if (!fault) return <>{props.children}</>;
  return (
    <Notice
      text={`the ${props.name} could not be drawn, through a fault in Attune`}
      hint={fault instanceof Error ? fault.message : undefined}
    >
      <button onClick={retry}>Try again</button>
    </Notice>
  );
}
