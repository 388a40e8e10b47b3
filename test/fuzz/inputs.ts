/** The same numbers in [0, 1) for the same seed (mulberry32). */
function randomFrom(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const SIGNS = [..." \t\n\r\"'`\\/()[]{}<>*_#-:;,.=&!?|$@%a1\0\x1b\u00a0\u2028\ufeff\ud800", " a", "a ", "\n ", "<!--"];
const WORDS = ["null", "true", "[]", "{}", "-1", "1e999", "9".repeat(40), "__proto__", "constructor", '{"toString":0}'];
const TOKEN = /\w+|\s+|[^]/g;

/** A few edits of the kinds that a cut stream, a slip of the hand or another version of a program would make. */
function mutated(sample, { below, among }) {
  const tokens = sample.match(TOKEN) ?? [];
  for (let edits = 1 + below(4); edits > 0; edits--) {
    const at = below(tokens.length);
    const span = tokens.slice(at, at + 1 + below(12));
    among([
      () => tokens.splice(at, span.length),
      () => tokens.splice(below(tokens.length), 0, ...span),
      () => tokens.splice(at, 0, among(SIGNS)),
      () => tokens.splice(at, 1, among(WORDS)),
      () => tokens.splice(at - Number(tokens[at - 1] === '"'), tokens[at - 1] === '"' ? 3 : 1, among(WORDS)),
      () => tokens.splice(at, 1, among(tokens) ?? ""),
      () => tokens.splice(at),
    ])();
  }
  return { text: tokens.join(""), how: "mutated" };
}

/** One piece repeated in place until the text has `size` characters, which is what makes a pattern backtrack. */
function pumped(sample, size, { below, among }) {
  const tokens = sample.match(TOKEN) ?? [];
  const at = below(tokens.length + 1);
  const [before, after] = [tokens.slice(0, at).join(""), tokens.slice(at).join("")];
  const unit = among([
    () => among(SIGNS),
    () => among(SIGNS) + among(SIGNS),
    () => tokens.slice(Math.max(0, at - 1 - below(6)), at).join("") || " ",
    () => /[^\n]*\n?$/.exec(before.slice(-300))[0] || "\n",
  ])();
  const end = among([after, after, among(SIGNS) + after, `x${after}`, ""]);
  const times = Math.max(1, Math.floor((size - before.length - end.length) / unit.length));
  const [lead, tail] = [JSON.stringify(before.slice(-40)), JSON.stringify(end.slice(0, 20))];
  return { text: before + unit.repeat(times) + end, how: `…${lead} + ${times} × ${JSON.stringify(unit)} + ${tail}…` };
}

/** Input number `index` of a campaign: first each known bad shape, then pumped samples, then mutated ones. */
export function inputOf({ samples, shapes = {}, largest }, { seed, size, pumps }, index) {
  const room = Math.min(size, largest);
  const named = Object.entries(shapes);
  if (index < named.length) return { text: named[index][1](room), how: named[index][0] };
  const random = randomFrom(seed * 1_000_003 + index);
  const below = (count) => Math.floor(random() * count);
  const dice = { below, among: (items) => items[below(items.length)] };
  const sample = dice.among(samples);
  return index < named.length + pumps ? pumped(sample, room, dice) : mutated(sample, dice);
}

export const inputCount = ({ shapes = {} }, { pumps, mutations }) => Object.keys(shapes).length + pumps + mutations;
