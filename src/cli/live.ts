import type { PhaseStatus, RunEvent } from "../core/events.js";
import { duration, oneLine, type Terminal } from "./terminal.js";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const LABEL_WIDTH = 26;

const MARKS = {
  succeeded: ["green", "✓"],
  failed: ["red", "✗"],
  waiting: ["yellow", "…"],
  interrupted: ["yellow", "!"],
  running: ["cyan", "›"],
} as const;

export const mark = (terminal: Terminal, status: PhaseStatus): string =>
  terminal.paint(MARKS[status][0], MARKS[status][1]);

interface Running {
  label: string;
  since: number;
  action: string;
  /** Of the calls that have ended, and of the one under way. */
  usd: { earlier: number; now: number | null };
}

function money({ usd: { earlier, now } }: Running): string {
  return now === null && earlier === 0 ? "" : ` $${(earlier + (now ?? 0)).toFixed(2)}`;
}

/** Phases as they happen: a line for each that ends and, on a terminal, a moving line for each under way. */
export class LiveView implements Disposable {
  readonly #running = new Map<string, Running>();
  #timer: NodeJS.Timeout | undefined;
  #drawn = 0;

  constructor(
    private readonly terminal: Terminal,
    /** Tells runs apart where several share the view. */
    private readonly prefixOf: (run: string) => string = () => "",
  ) {}

  readonly hear = (event: RunEvent): void => {
    const key = `${event.run} ${event.phase}`;
    const phase = this.#running.get(key);
    if (event.type === "phase-started" && event.lane !== "person") {
      const label = oneLine(this.prefixOf(event.run) + event.phase);
      this.#running.set(key, { label, since: event.time, action: "", usd: { earlier: 0, now: null } });
      if (this.terminal.interactive) this.#timer ??= setInterval(() => this.#draw(), FRAME_MS).unref();
      else if (event.lane === "agent") this.say(`${mark(this.terminal, "running")} ${label} (${event.role})`);
    } else if (event.type === "status" && (event.to === "waiting" || event.to === "queued")) {
      this.say(`${mark(this.terminal, "waiting")} ${oneLine(this.prefixOf(event.run) + event.reason)}`);
    } else if (phase && event.type === "phase-ended") {
      this.#running.delete(key);
      this.say(`${mark(this.terminal, event.status)} ${this.#row(phase, event.time, event.summary, false)}`);
    } else if (event.type === "notice" && event.phase === null) this.say(`  ${oneLine(event.text)}`);
    else if (phase && event.type === "notice") phase.action = event.text;
    else if (phase && event.type === "agent") this.#hearAgent(phase, event);
  };

  #hearAgent(phase: Running, { event }: RunEvent & { type: "agent" }): void {
    if (event.type === "conversation") phase.usd = { earlier: phase.usd.earlier + (phase.usd.now ?? 0), now: null };
    if (event.type === "usage") phase.usd.now = event.usage.usd ?? phase.usd.now;
    if (event.type === "tool-started") phase.action = `${event.tool} ${event.summary}`;
    if (event.type === "text") phase.action = event.text;
    if (event.type === "notice") this.say(`  ${oneLine(event.text)}`);
  }

  #row(phase: Running, now: number, text: string, fit: boolean): string {
    const figures = `${duration(now - phase.since).padStart(7)}${money(phase)}`;
    const room = this.terminal.width - 3;
    const start = `${phase.label.padEnd(LABEL_WIDTH)} ${figures}  `;
    if (!fit) return `${start}${this.terminal.paint("dim", oneLine(text))}`.trimEnd();
    return start.slice(0, room) + this.terminal.paint("dim", oneLine(text).slice(0, Math.max(0, room - start.length)));
  }

  /** Prints a line that stays, above the moving ones. */
  say(line: string): void {
    this.#erase();
    this.terminal.line(line);
    this.#draw();
  }

  #erase(): void {
    if (this.#drawn > 0) this.terminal.write(`\x1b[${this.#drawn}F\x1b[J`);
    this.#drawn = 0;
  }

  #draw(): void {
    if (!this.#timer) return;
    const frame = this.terminal.paint("cyan", FRAMES.charAt(Math.floor(Date.now() / FRAME_MS) % FRAMES.length));
    const rows = [...this.#running.values()]
      .slice(0, 20)
      .map((each) => `${frame} ${this.#row(each, Date.now(), each.action, true)}\n`);
    this.#erase();
    // Wrapping is off while these are drawn, since a wide character could otherwise add a line that is never erased.
    if (rows.length > 0) this.terminal.write(`\x1b[?7l${rows.join("")}\x1b[?7h`);
    this.#drawn = rows.length;
  }

  /** Stops moving until the next phase starts, as for a question. */
  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#erase();
  }
}
