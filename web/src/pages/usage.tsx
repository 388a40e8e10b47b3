import { useNavigate, useSearch } from "@tanstack/react-router";
import { ChartColumn } from "lucide-react";
import { type Reply, useApi } from "../api.js";
import { compact, costFigure, count, dollars, money, percent } from "../format.js";
import { Options } from "../ui/forms.js";
import { Meter, Money } from "../ui/marks.js";
import { Empty, Figures, Loaded, Page, Section } from "../ui/page.js";

type Usage = Reply<"usage">;
type Tally = Usage["total"];

const PERIODS = { "7": "Last 7 days", "30": "Last 30 days", "90": "Last 90 days" };

const dayOf = (time: number) => new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });

/** Dollars where any are known, and otherwise calls, so that an unknown cost never draws as nothing spent. */
function Daily({ days, priced }: { days: Usage["days"]; priced: boolean }) {
  const values = days.map(({ cost }) => (priced ? (cost.usd ?? 0) : cost.agentCalls));
  const most = Math.max(...values) || 1;
  return (
    <Section
      title={priced ? "Cost by day" : "Agent calls by day"}
      aside={priced ? "a hatched day has calls of unknown cost" : "no provider reported a cost"}
    >
      <div className="card">
        <span className="quiet">{priced ? dollars(most) : count(most, "call")}</span>
        <div className="columns">
          {days.map(({ start, cost }, at) => {
            const words = `${dayOf(start)}: ${money(cost)}`;
            return (
              <span
                key={start}
                role="img"
                aria-label={words}
                title={words}
                className={priced && cost.unpriced > 0 ? "unknown" : ""}
                style={{ height: percent(Math.max((values[at] ?? 0) / most, cost.agentCalls > 0 ? 0.06 : 0)) }}
              />
            );
          })}
        </div>
        <div className="spread quiet">
          <span>{dayOf(days[0]?.start ?? 0)}</span>
          <span>Today</span>
        </div>
      </div>
    </Section>
  );
}

function Tallies({ by, tallies }: { by: string; tallies: Tally[] }) {
  const dearest = Math.max(...tallies.map(({ cost }) => cost.usd ?? 0)) || 1;
  return (
    <div className="table" tabIndex={0} role="group" aria-label={`Usage by ${by}`}>
      <table>
        <thead>
          <tr>
            <th>{by}</th>
            <th>Cost</th>
            <th>Accepted first time</th>
            <th>Sent back by</th>
          </tr>
        </thead>
        <tbody>
          {tallies.map(({ name, cost, concluded, firstPass, catches }) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              <td>
                <span className="context">
                  {cost.usd !== null && <Meter share={cost.usd / dearest} label="Share of the dearest" />}
                  <Money cost={cost} />
                </span>
              </td>
              <td>
                {concluded === 0 ? (
                  <span className="quiet">none concluded</span>
                ) : (
                  <span className="context">
                    <Meter share={firstPass / concluded} label="Accepted first time" tone="good" />
                    {firstPass} of {concluded}
                  </span>
                )}
              </td>
              <td>
                <span className="buttons">
                  {Object.entries(catches).map(([gate, times]) => (
                    <span key={gate} className="tag">
                      {gate} {times}
                    </span>
                  ))}
                </span>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Catches({ catches }: Pick<Tally, "catches">) {
  const gates = Object.entries(catches).sort((a, b) => b[1] - a[1]);
  return (
    <Section title="What the gates caught" aside="phases sent back">
      <div className="card bars">
        {gates.length === 0 && <span className="quiet">No gate has sent work back.</span>}
        {gates.map(([gate, times]) => (
          <div key={gate}>
            <span className="clip">{gate}</span>
            <Meter share={times / (gates[0]?.[1] ?? 1)} label="Against the busiest gate" tone="attention" />
            <span className="number">{times}</span>
          </div>
        ))}
      </div>
    </Section>
  );
}

export function UsagePage() {
  const asked = useSearch({ from: "/usage" }).days ?? "";
  const days = Object.hasOwn(PERIODS, asked) ? asked : "30";
  const navigate = useNavigate();
  const query = useApi("usage", { days: Number(days) }, { steady: true });
  const actions = (
    <>
      <select
        aria-label="Period"
        value={days}
        onChange={({ target }) => void navigate({ to: "/usage", search: { days: target.value } })}
      >
        <Options of={PERIODS} />
      </select>
      <a className="button" href={`/api/usage.csv?days=${days}`} download>
        Export CSV
      </a>
    </>
  );
  return (
    <Page
      title="Usage"
      lead="What it cost, what passed first time, and which gates earn their place."
      actions={actions}
    >
      <Loaded query={query}>
        {({ total, days, workflows, models }) =>
          workflows.length === 0 ? (
            <Empty icon={ChartColumn} title="No run in this period">
              Charts appear after the first.
            </Empty>
          ) : (
            <>
              <Figures
                figures={[
                  costFigure(total.cost),
                  [
                    "Tokens",
                    total.cost.tokens === null ? <span className="quiet">unknown</span> : compact(total.cost.tokens),
                    count(total.cost.agentCalls, "call"),
                  ],
                  ["Accepted", total.accepted, `of ${total.concluded} concluded`],
                  [
                    "First time",
                    total.concluded > 0 ? percent(total.firstPass / total.concluded) : "none yet",
                    "with no failed phase",
                  ],
                ]}
              />
              <div className="halves">
                <Daily days={days} priced={total.cost.usd !== null} />
                <Catches catches={total.catches} />
              </div>
              <Section title="By workflow">
                <Tallies by="Workflow" tallies={workflows} />
              </Section>
              <Section title="By model" aside="outcomes go to the model that built">
                <Tallies by="Model" tallies={models} />
              </Section>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
