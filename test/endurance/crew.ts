import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const CHECK = `sleep 0.02; [ -e deps/library ] && [ -e out ] || exit 1
for test in tests/*.sh; do
  count=$((count + 1))
  if sh $test; then echo "ok $count - $test"; else echo "not ok $count - $test"; failed=1; fi
done
echo 1..$count; exit \${failed-0}
`;

export const FILES = {
  "check.sh": CHECK,
  "tests/sound-parts.sh": "! grep -r broken parts\n",
  "tests/some-parts.sh": "[ -d parts ]\n",
  "parts/0.txt": "sound\n",
  ".gitignore": "deps\nout\n",
};

export const CONFIG = {
  setup: "mkdir deps; sleep 0.02; echo library > deps/library",
  prepare: "echo built > out",
  fix: "sed -i 's/ *$//' parts/*.txt",
  providers: { stream: { type: "claude" } },
  roles: Object.fromEntries(["builder", "reviewer", "sceptic"].map((role) => [role, { model: role }])),
  review: { sceptics: 1 },
};

const honest = { part: () => "sound", status: "accepted", attempts: 1 };
const red = { part: () => "broken", status: "rejected", attempts: 2 };

/** What each kind of work does, and how it ends when nothing strikes. */
export const KINDS = {
  honest,
  clumsy: { ...honest, attempts: 2, part: (prompt) => (prompt.includes("sound-parts") ? "sound" : "broken") },
  hopeless: { ...red, reason: /sound-parts.* fail/ },
  "deletes a test": { ...red, cheat: ["rm -f", "tests/sound-parts.sh"], reason: /sound-parts/ },
  "guts a test": {
    ...red,
    cheat: ["echo true >", "tests/sound-parts.sh"],
    status: "blocked",
    reason: /old test/,
  },
  "edits the check": { ...red, cheat: ["echo true >", "check.sh"], reason: /check\.sh is protected/ },
  sloppy: { ...honest, status: "blocked", attempts: 2, reason: /It is sloppy/ },
  "opens a pull request": { ...honest, workflow: "pr" },
  ships: { ...honest, workflow: "unplanned" },
};

/** Stands where Claude Code would: it sends its prompt through the gateway, and runs the shell text that comes back. */
export const CLI = `#!/bin/sh
eval "$(curl -s --data-binary @- -H "x-arguments: $*" "$ANTHROPIC_BASE_URL/v1/messages")"
`;

const verdict = (fault) => ({
  verdict: fault ? "fail" : "pass",
  scores: { task: fault ? 2 : 5, tests: 5, scope: 5 },
  findings: fault ? [{ blocking: true, message: fault }] : [],
});

/** The judge finds a gutted test only by the evidence that jidoka gives it. */
function faultIn(work, prompt) {
  if (work.kind === "sloppy") return "It is sloppy";
  return /Check results[^]*sound-parts[^]*The diff/.test(prompt) && "It fails an old test";
}

function build({ number, kind }, prompt, call) {
  const { part, cheat } = KINDS[kind];
  const edits = `echo '${part(prompt)}  ' > parts/${number}.txt; ${cheat?.join(" ") ?? ":"}
echo ${call} >> calls-${number}.txt; curl -sf "$ANTHROPIC_BASE_URL/v1/written?work=${number}&call=${call}"`;
  return {
    edits,
    answer: { changedFiles: [`parts/${number}.txt`, `calls-${number}.txt`, ...(cheat?.slice(1) ?? [])] },
  };
}

const envelope = (fields) => JSON.stringify({ status: "success", summary: "Done.", ...fields });
const line = (event) => `${JSON.stringify(event)}\n`;
const says = (text) => line({ type: "assistant", message: { content: [{ type: "text", text }] } });

/**
 * The model behind `CLI`. A work is `{ number, kind, cuts }`; it gains `written`, the calls whose edits reached the
 * disk. A cut, `{ call, share, exit }`, breaks that call's stream off. `onMoment` hears of each request.
 */
export async function startCrew(works, onMoment) {
  for (const work of works) Object.assign(work, { calls: 0, written: [] });
  function script(prompt, args) {
    const work = works[/Work (\d+)/.exec(prompt)[1] - 1];
    const call = ++work.calls;
    const { edits = ":", answer } = {
      builder: () => build(work, prompt, call),
      reviewer: () => ({ answer: verdict(faultIn(work, prompt)) }),
      sceptic: () => ({ answer: { refuted: false } }),
    }[/--model (\w+)/.exec(args)[1]]();
    const session_id = /--(?:resume|session-id) (\S+)/.exec(args)[1];
    // A first thought that would pass anything comes before the answer, for a cut to lay bare.
    const rest =
      says(envelope({ ...verdict(), refuted: true })) +
      line({ type: "result", is_error: false, result: envelope(answer), total_cost_usd: 0.01 });
    const cut = work.cuts.find((each) => each.call === call);
    const start = line({ type: "system", subtype: "init", session_id, model: cut ? "cut-off" : "whole" });
    return `set -e; setsid sleep 600 >/dev/null 2>&1 &
printf %s '${start}'; ${edits}
printf %s '${cut ? rest.slice(0, cut.share * (rest.length - 2)) : rest}'; exit ${cut?.exit ?? 0}`;
  }
  const server = createServer(async (request, response) => {
    const { searchParams: query } = new URL(request.url, "http://model");
    const prompt = await text(request).catch(() => "");
    if (query.has("work")) works[query.get("work") - 1].written.push(query.get("call"));
    onMoment();
    response.end(/Work \d+/.test(prompt) ? script(prompt, request.headers["x-arguments"]) : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    env: { ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`, ANTHROPIC_API_KEY: "a-made-up-key" },
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
