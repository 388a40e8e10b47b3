import type { CommandSpec } from "../command.js";

const actions = () => import("../actions/prove.js");

export const PROVING: CommandSpec[] = [
  {
    usage: "check [ref]",
    summary: "run the gates on any commit, with no agent",
    options: { "--base <ref>": "what to compare with (default: where it left the default branch)" },
    examples: ["check", "check --base origin/main feature"],
    load: async () => (await actions()).check,
  },
  {
    usage: "verify <ref>",
    summary: "check a commit's receipt, offline, and print it",
    options: {
      "--key <file>": "the signers' public keys (default: this home's, a shared ledger's, and those under trust)",
    },
    load: async () => (await actions()).verify,
  },
  {
    usage: "key",
    summary: "print the public key that signs receipts and waivers here",
    options: { "--all": "also the key of every machine that has signed for a shared ledger, one a line" },
    load: async () => (await actions()).key,
  },
];
