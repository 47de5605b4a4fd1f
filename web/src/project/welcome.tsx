import "./welcome.css";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { adjust, usePlace } from "../data/place";
import { Notice } from "../parts/notice";
import { useProjectState } from "./project";

/** For when no result is named: opens the newest, or else leads to making one. */
export function Welcome(): JSX.Element {
  const { project, refusal } = useProjectState();
  const place = usePlace();
  /* Opening a result may read the files that it names, so a stranger's waits for a click. */
  const newest = project?.results.find((one) => !one.isForeign && one.state !== "unreadable");
  useEffect(() => newest && adjust({ r: newest.name }), [newest?.name]);
  if (refusal) return <Notice text={refusal.message} hint={refusal.hint} />;
  if (!project || newest) return <div class="pane" aria-busy />;
  return (
    <main class="welcome">
      <h2>Find out where the time goes</h2>
      <p class="muted">
        There is no result of yours in <code>{project.folder}</code> yet.
      </p>
      <div class="ways">
        <a href={place.href({ view: "configure" })}>
          <strong>Configure an analysis</strong>
          Launch a program or attach to one, here or through ssh. It needs no special build.
        </a>
        <a href={place.href({ view: "configure", "configure-what": "sample" })}>
          <strong>Try the matrix sample</strong>
          Find the slow line of a matrix product, then compare it with a faster version.
        </a>
      </div>
      <p class="muted">
        What <code>attune collect</code> records in that folder appears here too.
      </p>
    </main>
  );
}
