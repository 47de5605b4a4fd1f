/* The Summary tab. It lays items out by their purpose, and knows none of them by name. */
import "./view.css";
import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { useAnswer } from "../data/backend";
import { usePlace } from "../data/place";
import { useResult } from "../data/result";
import { useFirstFocus } from "../parts/focus";
import { Help } from "../parts/help";
import { Icon } from "../parts/icon";
import { Answered } from "../parts/notice";
import { Notes } from "./advice";
import { Chart } from "./chart";
import { restate } from "./comparison";
import { evidenceOfTable } from "./evidence";
import { Facts, valueOf } from "./facts";
import { flatten, forestOf, type Node, type Purpose, type Summary } from "./items";
import { Lead, TRUST_TITLE } from "./lead";
import { HeatMap } from "./matrix";
import { Pipeline } from "./pipeline";
import { Roofline } from "./roofline";
import { TopTable, widthOf } from "./table";
import { Changes, Totals } from "./tiles";

const CARD_WIDTH = 420;
const WHOLE_ROW = 2000;

function Card(props: {
  name: string;
  aside?: ComponentChildren;
  width?: number;
  children: ComponentChildren;
}): JSX.Element {
  const { name, width = CARD_WIDTH } = props;
  return (
    <section class="card" aria-label={name} style={{ flex: `${width} 1 ${width}px` }}>
      <header>
        <h2>
          {name}&nbsp;
          <Help title={name} />
        </h2>
        <span class="clipped">{props.aside}</span>
      </header>
      {props.children}
    </section>
  );
}

function Detail({ node }: { node: Node }): JSX.Element {
  const { name, table, histogram } = node;
  const [result, place] = [useResult(), usePlace()];
  const evidence = table && evidenceOfTable(table, result);
  const aside = evidence ? (
    <a href={place.hrefAfresh(evidence.step)}>
      {evidence.label} <Icon name="onward" />
    </a>
  ) : (
    valueOf(node)
  );
  return (
    <Card name={name} aside={aside} width={table && Math.max(widthOf(table), CARD_WIDTH)}>
      {node.matrix && <HeatMap matrix={node.matrix} />}
      {node.remark && !histogram && <p class="muted remark">{node.remark}</p>}
      {table && <TopTable name={name} table={table} />}
      {histogram && <Chart histogram={histogram} unit={node.unit} remark={node.remark} />}
      <Facts nodes={node.parts} hasNotes />
      <Notes notes={node.notes} />
    </Card>
  );
}

/** Histograms that follow each other are read together, so they share a row. */
function rowsOf(cards: Node[]): Node[][] {
  const rows: Node[][] = [];
  for (const card of cards) {
    const last = rows.at(-1);
    if (card.histogram && last?.[0]?.histogram) last.push(card);
    else rows.push([card]);
  }
  return rows;
}

function Page({ summary }: { summary: Summary }): JSX.Element {
  const part = (purpose: Purpose) => forestOf(summary.items, purpose);
  const [details, trust] = [part("detail").roots, part("trust")];
  const cards = flatten(details).filter(
    (node) => node.table ?? node.histogram ?? details.includes(node),
  );
  const hasTrust = trust.roots.length + trust.notes.length > 0;
  const page = useRef<HTMLDivElement>(null);
  useFirstFocus(() => page.current);
  return (
    <div class="summary" tabIndex={-1} ref={page}>
      <article>
        <Lead summary={summary} />
        <Totals roots={part("total").roots} />
        <Changes roots={part("change").roots} />
        <div class="cards">
          {part("pipeline").roots.map(({ name, parts }) => (
            <Card name={name} width={WHOLE_ROW}>
              <Pipeline key={name} parts={parts} />
            </Card>
          ))}
          {part("roofline").roots.map((node) => (
            <Card name={node.name} aside={valueOf(node)} width={WHOLE_ROW}>
              <Roofline node={node} />
              <Notes notes={node.notes} />
            </Card>
          ))}
          {rowsOf(cards).map((row) => {
            const details = row.map((node) => <Detail node={node} />);
            return row.length > 1 ? <div class="cards">{details}</div> : details;
          })}
          {hasTrust && (
            <Card name={TRUST_TITLE}>
              <Facts nodes={trust.roots} hasNotes />
              <Notes notes={trust.notes} />
            </Card>
          )}
          {part("platform").roots.map(({ name, parts }) => (
            <Card name={name} width={WHOLE_ROW}>
              <div class="columns">
                <Facts nodes={parts} />
              </div>
            </Card>
          ))}
        </div>
      </article>
    </div>
  );
}

export function SummaryView(): JSX.Element {
  const place = usePlace();
  const baseline = place.get("baseline");
  const answer = useAnswer<Summary>("summary", { ...place.scope, baseline });
  return (
    <Answered answer={answer}>
      {({ items, text }) => <Page summary={{ items: baseline ? restate(items) : items, text }} />}
    </Answered>
  );
}
