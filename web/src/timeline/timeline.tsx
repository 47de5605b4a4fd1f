/* The whole run over time. It stands under the grids, and alone as the Platform tab. */
import "./timeline.css";
import type { ComponentChildren, JSX } from "preact";
import { useAnswer } from "../data/backend";
import { usePlace } from "../data/place";
import { useInterest, useResult } from "../data/result";
import { Answered, Notice } from "../parts/notice";
import type { Tracks } from "./answers";
import { Chart } from "./chart";
import { useSteering } from "./steering";
import { Legend, RowControls, ZoomControls } from "./toolbar";

/** Under another view it is compact, and its child is the handle that folds it away. */
export function Timeline({ children: handle }: { children?: ComponentChildren }): JSX.Element {
  const place = usePlace();
  const interest = useInterest();
  const steering = useSteering();
  const { timelineRows } = useResult();
  const chosen = place.get("timeline-rows") ?? timelineRows;
  const rows = chosen === "thread" ? undefined : chosen;
  const scope = { ...place.scope, "time-filter": undefined, rows };
  const metric = place.get("timeline-order") === "metric" ? interest.title : undefined;
  const answer = useAnswer<Tracks>("tracks", { ...scope, metric });
  return (
    <section class="pane timeline" aria-label="Timeline">
      <div class="toolbar">
        {handle}
        <RowControls tracks={answer.value} />
        <Legend tracks={answer.value} />
        <ZoomControls steering={steering} />
      </div>
      <Answered answer={answer}>
        {(tracks) =>
          tracks.tracks.length === 0 ? (
            <Notice text="this result has nothing to show over time" />
          ) : (
            <Chart
              key={tracks.rows}
              tracks={tracks}
              scope={{ ...scope, rows: tracks.rows === "thread" ? undefined : tracks.rows }}
              steering={steering}
              unit={interest.unit}
              isCompact={Boolean(handle)}
              showsCriticalPath={place.get("critical-path") === "on"}
            />
          )
        }
      </Answered>
    </section>
  );
}
