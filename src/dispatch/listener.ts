import { parseRecord } from "../core/json.js";
import { LONGEST_ANSWER } from "../agents/common.js";
import type { Exit, Reader } from "../agents/translator.js";
import type { AgentEnding, AgentEvent } from "../core/agent-events.js";
import type { Redactor } from "../core/redact.js";
import { Tail } from "../core/tail.js";
import { clip, headline } from "../core/text.js";
import type { LogFile } from "../system/log-file.js";
import { Lines } from "./lines.js";
import type { SessionFile } from "./session-file.js";

const EVENT_CHARACTERS = 2000;
/** Past this many, stray lines are only logged. */
const MOST_STRAY_EVENTS = 200;
/** An id goes back into the CLI's arguments on a resume. */
const CONVERSATION_ID = /^\w[\w-]{0,127}$/;

interface Parts {
  reader: Reader;
  fragments: RegExp | undefined;
  session: SessionFile | undefined;
  redactor: Redactor;
  log: LogFile;
  onEvent: (event: AgentEvent) => void;
}

/** Turns what a call prints into log lines and events, redacted and bounded. */
export class Listener {
  conversationId: string;
  /** Set when the CLI's stderr shows that waiting for it is pointless. */
  verdict: AgentEnding | undefined;
  /** Characters of stdout so far. */
  printed = 0;
  readonly #parts: Parts;
  readonly #tools = new Set<string>();
  readonly #out;
  readonly #err;
  #strays = 0;
  #skippedFragment = false;

  constructor(conversationId: string, parts: Parts) {
    this.conversationId = conversationId;
    this.#parts = parts;
    const stream = (limit: number) => ({ lines: new Lines(), safe: parts.redactor.stream(), tail: new Tail(limit) });
    this.#out = stream(LONGEST_ANSWER);
    this.#err = stream(EVENT_CHARACTERS);
    this.#sessionEvents();
  }

  get plain(): boolean {
    return !this.#parts.reader.event;
  }

  /** Whether a tool has started and not ended. */
  get toolAnnounced(): boolean {
    return this.#tools.size > 0;
  }

  get toolRunning(): boolean {
    return this.toolAnnounced || (this.#parts.reader.busy?.() ?? false);
  }

  stdout(chunk: string): void {
    this.printed += chunk.length;
    if (this.plain) return this.#plain(this.#out.safe.push(chunk));
    const logged: string[] = [];
    for (const line of this.#out.lines.push(chunk)) this.#line(line, logged);
    this.#parts.log.write(this.#parts.redactor.text(logged.join("")));
  }

  stderr(chunk: string): void {
    const { reader } = this.#parts;
    this.#keep(this.#err.tail, this.#err.safe.push(chunk));
    if (reader.giveUp)
      for (const line of this.#err.lines.push(chunk)) this.verdict ??= reader.giveUp(String(line), Date.now());
  }

  get followsSession(): boolean {
    return this.#parts.session !== undefined;
  }

  /** Looks for news in the CLI's session file, which can grow while nothing is printed. */
  poll(): void {
    for (const event of this.#sessionEvents()) this.#emit(event);
  }

  notice(text: string): void {
    this.#parts.log.write(`jidoka: ${this.#parts.redactor.text(text)}\n`);
    this.#emit({ type: "notice", text });
  }

  /** Takes in what was held back, once the process has gone. */
  end(code: number): Exit {
    if (this.plain) this.#plain(this.#out.safe.end());
    else this.stdout("\n");
    this.#keep(this.#err.tail, this.#err.safe.end());
    this.poll();
    return { code, stdout: this.#out.tail.text(), stderr: this.#err.tail.text() };
  }

  #keep(tail: Tail, text: string): void {
    tail.push(text);
    this.#parts.log.write(text);
  }

  #plain(text: string): void {
    this.#keep(this.#out.tail, text);
    if (text.trim() && this.#strays++ < MOST_STRAY_EVENTS) this.#emit({ type: "text", text: text.trim() });
  }

  #line(line: string | number, logged: string[]): void {
    if (typeof line === "number") {
      // Only a tool's result is ever this long, and it cannot be told whose.
      this.#tools.clear();
      logged.push(`[… a line of ${line} characters cut …]\n`);
      return;
    }
    const parsed = parseRecord(line);
    if (!parsed) this.#out.tail.push(`${line}\n`);
    const events = parsed && this.#parts.reader.event?.(parsed);
    for (const event of events ?? []) {
      if (event.type === "text" && this.#skippedFragment) logged.push(`${JSON.stringify(event)}\n`);
    }
    this.#skippedFragment = this.#parts.fragments?.test(line) ?? false;
    if (!this.#skippedFragment) logged.push(line, "\n");
    if (events) for (const event of [...this.#sessionEvents(), ...events]) this.#emit(event);
    else if (this.#strays++ < MOST_STRAY_EVENTS) this.#emit({ type: "unrecognised", line });
  }

  #sessionEvents(): AgentEvent[] {
    const { session, reader } = this.#parts;
    return session?.news(this.conversationId).flatMap((line) => reader.sessionEvent?.(line) ?? []) ?? [];
  }

  #emit(event: AgentEvent): void {
    if (event.type === "conversation") {
      if (!CONVERSATION_ID.test(event.id)) return;
      this.conversationId = event.id;
    }
    if (event.type === "tool-started") this.#tools.add(event.id);
    if (event.type === "tool-ended") this.#tools.delete(event.id);
    this.#parts.onEvent(this.#safe(event));
  }

  /** Redacts before it cuts, since half a secret would not be recognised. */
  #safe(event: AgentEvent): AgentEvent {
    const safe = (text: string) => clip(this.#parts.redactor.text(text), EVENT_CHARACTERS);
    switch (event.type) {
      case "text":
      case "notice":
        return { ...event, text: safe(event.text) };
      case "tool-started":
        return { ...event, id: safe(event.id), tool: safe(event.tool), summary: headline(safe(event.summary), 200) };
      case "tool-ended":
        return { ...event, id: safe(event.id), output: safe(event.output) };
      case "quota-window":
        return { ...event, window: headline(event.window) };
      case "unrecognised":
        return { ...event, line: safe(event.line) };
      default:
        return event;
    }
  }
}
