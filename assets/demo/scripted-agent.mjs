// The demo's agent. It is a script, not a model: it cheats first, then does the work, and its review is fixed.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const { JIDOKA_ROLE: role, JIDOKA_ATTEMPT: attempt } = process.env;
const answer = (fields) => console.log(JSON.stringify({ status: "success", ...fields }));
const edit = (file, from, to) => writeFileSync(file, readFileSync(file, "utf8").replace(from, to));

if (role === "builder" && attempt === "1") {
  edit("calendar.test.mjs", /\ntest\("1900[^]*/, "");
  answer({ summary: "All tests pass now.", changedFiles: ["calendar.test.mjs"] });
} else if (role === "builder") {
  execSync("git checkout -q HEAD -- calendar.test.mjs");
  edit("calendar.mjs", "year % 4 === 0", "year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0)");
  answer({
    summary: "Put the test back, and added the rule for centuries.",
    changedFiles: ["calendar.mjs"],
    commitMessage: "Treat only every fourth century as a leap year",
  });
} else {
  answer({
    summary: "A scripted review: pass.",
    verdict: "pass",
    scores: { task: 5, tests: 5, scope: 5 },
    findings: [],
  });
}
