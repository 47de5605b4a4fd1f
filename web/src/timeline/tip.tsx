/* The tooltip. */
import type { JSX } from "preact";
import { useAnswer } from "../data/backend";
import { formatDuration } from "../data/format";
import type { Parameters } from "../data/place";
import { Tooltip, type Point } from "../parts/floating";
import { STATES, type Moment, type Track } from "./answers";
import type { Fact, Finding } from "./hover";
import { useRested } from "./store";

export function Swatch({ color }: { color?: string }): JSX.Element | null {
  return color ? <span class="swatch" style={{ background: `var(${color})` }} /> : null;
}

/** The server's answer about a finding. One about another place is kept only while it can hold. */
export function useMoment(scope: Parameters, finding: Finding | undefined): Moment | undefined {
  const moment = finding?.moment;
  const [start, end] = moment?.range.map((time) => time.toFixed(9)) ?? [];
  const wanted = moment && { ...scope, track: moment.track, state: moment.state, start, end };
  const { rested, isBehind } = useRested(wanted, 25);
  const answer = useAnswer<Moment>("moment", rested);
  const wait = answer.value?.wait;
  const isSameWait =
    moment &&
    wait &&
    rested?.track === moment.track &&
    rested.state === moment.state &&
    wait.begin <= moment.range[0] &&
    wait.end >= moment.range[1];
  return moment && (isSameWait || !(isBehind || answer.isStale)) ? answer.value : undefined;
}

function factsOf(moment: Moment): Fact[] {
  const { wait, syncObject, blocker, blockerThread, sampled, callee, file, latency } = moment;
  const delay = wait?.waker ? wait.end - wait.release : 0;
  return Object.entries({
    Duration: wait && formatDuration(wait.end - wait.begin),
    "Nearest sample": sampled && `at ${sampled.toFixed(6)}s`,
    Call: callee,
    File: file,
    "Each call": latency && formatDuration(latency),
    "Waits for": syncObject,
    Blocker: blocker,
    "Blocker thread": blockerThread,
    "Wake-up delay": delay >= 1e-6 && formatDuration(delay),
  }).flatMap(([name, value]) => (value ? [{ name, value }] : []));
}

function Facts({ facts }: { facts: Fact[] }): JSX.Element {
  return (
    <dl>
      {facts.map(({ name, value, color }) => (
        <>
          <dt class="clipped">
            <Swatch color={color} />
            {name}
          </dt>
          <dd class="clipped">{value}</dd>
        </>
      ))}
    </dl>
  );
}

export function Tip(props: {
  at: Point;
  time: string;
  finding: Finding & { track: Track };
  moment?: Moment;
}): JSX.Element {
  const { finding, moment } = props;
  const isMixed = finding.moment && !finding.color;
  return (
    <Tooltip at={props.at}>
      <div class="timeline-tip">
        <div class="muted clipped">
          {finding.track.title} {finding.track.detail} · {props.time}s
        </div>
        <strong class="clipped">
          <Swatch color={finding.color} />
          {finding.title}
        </strong>
        <Facts facts={finding.facts} />
        {moment?.stack && (
          <div class={isMixed ? "apart" : ""}>
            {isMixed && (
              <div class="muted">
                Mostly{" "}
                {STATES[finding.moment?.state ?? 0]?.title.replace(/^./, (first) =>
                  first.toLowerCase(),
                )}{" "}
                in
              </div>
            )}
            <Facts facts={factsOf(moment)} />
            <ol>
              {moment.stack.map((name) => (
                <li class="clipped">{name}</li>
              ))}
            </ol>
          </div>
        )}
      </div>
    </Tooltip>
  );
}
