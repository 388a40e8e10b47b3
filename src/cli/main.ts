import { existsSync } from "node:fs";
import { Command, CommanderError } from "commander";
import packageJson from "../../package.json" with { type: "json" };
import { JidokaError } from "../core/errors.js";
import type { CommandSpec, Flags } from "./command.js";
import { COMMAND_GROUPS } from "./commands/index.js";

const EXAMPLES = ["demo", 'run "fix the date parser"', "status", "resume"];

const examples = (lines: string[]) => `Examples:\n${lines.map((line) => `  jidoka ${line}\n`).join("")}`;

const withSharedOptions = (command: Command) =>
  command.option("-C <dir>", "run as if started in this folder").option("--json", "print one JSON document on stdout");

type Chosen = { spec: CommandSpec; args: unknown[]; flags: Flags };

function define(program: Command, spec: CommandSpec, group: string, choose: (chosen: Chosen) => void): void {
  const command = program.command(spec.usage).description(spec.summary).helpGroup(group);
  for (const [flags, help] of Object.entries(spec.options ?? {})) {
    const gather = (value: string, earlier: string[] = []) => [...earlier, value];
    if (flags.endsWith("...>")) command.option(flags.replace("...>", ">"), help, gather);
    else command.option(flags, help);
  }
  if (spec.examples) command.addHelpText("before", examples(spec.examples));
  withSharedOptions(command).action(() =>
    choose({ spec, args: command.processedArgs, flags: command.optsWithGlobals() }),
  );
}

/** Parses the arguments, runs one command, and gives its exit code. */
export async function main(argv: string[]): Promise<number> {
  const program = withSharedOptions(new Command("jidoka"))
    .description("Hand work to coding agents, and get back a branch with proof, or a stop with its reason.")
    .version(packageJson.version)
    .addHelpText("before", examples(EXAMPLES))
    .enablePositionalOptions()
    .configureOutput({ outputError: () => {} })
    .helpCommand(false)
    .exitOverride();
  let chosen: Chosen | undefined;
  const all = Object.entries(COMMAND_GROUPS).flatMap(([group, specs]) => specs.map((spec) => ({ group, spec })));
  // The others are needed only for help, and to mend a misspelt name.
  const named = all.filter(({ spec }) => spec.usage.split(" ")[0] === argv[0]);
  for (const { group, spec } of named.length > 0 ? named : all) define(program, spec, group, (each) => (chosen = each));

  let misuse: JidokaError | undefined;
  try {
    program.parse(argv, { from: "user" });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return 0;
    const message = error.code === "commander.help" ? "Name a command." : error.message.replace(/^error: /, "");
    const prose = error.code === "commander.unknownOption" && /'-\S*\s[^]*'/.test(message);
    const command = program.commands.find((each) => each.name() === program.args[0]);
    const help = `See: jidoka ${command ? `${command.name()} ` : ""}--help`;
    const next = prose ? "Put -- before text that starts with a dash." : help;
    misuse = new JidokaError("bad_usage", { message, next });
  }

  const { Session } = await import("./session.js");
  const folder = chosen?.flags.C;
  const json = chosen ? chosen.flags.json === true : argv.includes("--json");
  return new Session(typeof folder === "string" ? folder : ".", json).attend(async (session) => {
    if (program.args[0] === "backlog") session.errorFields = () => ({ stop: "malformed_input", issues: [] });
    if (!chosen) throw misuse;
    if (!existsSync(session.cwd))
      throw new JidokaError("bad_usage", {
        message: `There is no folder ${session.cwd}.`,
        next: "Check the path after -C.",
      });
    return (await chosen.spec.load())(session, chosen.args as never, chosen.flags as never);
  });
}
