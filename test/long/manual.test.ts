import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { COMMAND_GROUPS } from "../../src/cli/commands/index.js";
import { repositoryFile, userFile } from "../../src/config/schema.js";
import { PACKAGE } from "../library/support.js";

const read = (page) => readFileSync(join(PACKAGE, page), "utf8");
const docs = readdirSync(join(PACKAGE, "docs")).flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : []));
const PAGES = ["README.md", "CONTRIBUTING.md", ...docs];
const MANUAL = PAGES.map(read).join("\n");
const COMMANDS = Object.values(COMMAND_GROUPS).flat();
const flagsOf = ({ options = {} }) => Object.keys(options).flatMap((flags) => flags.match(/(?<![\w<])--?[\w-]+/g));

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link leads to a file and a heading, and the README lists every page", () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      const found = existsSync(join(PACKAGE, target)) && (!anchor || anchorsOf(target).includes(anchor));
      return found ? [] : `${page}: ${link}`;
    }),
  );
  expect([...broken, ...docs.filter((page) => !read("README.md").includes(`(${page})`))]).toEqual([]);
});

test("the page of commands has every command with each of its options", () => {
  const rows = read("docs/commands.md").split("\n");
  const lacking = COMMANDS.flatMap((command) => {
    const [name] = command.usage.split(" ");
    const row = rows.find((each) => new RegExp(`^\\| \`${name}\\b`).test(each));
    if (!row) return name;
    // A command with many options has a table of them on its own page.
    const text = [row, ...[...row.matchAll(/\]\(([\w-]+\.md)/g)].map(([, page]) => read(`docs/${page}`))].join();
    const options = Object.keys(command.options ?? {});
    return options.filter((flags) => !flagsOf({ options: { [flags]: "" } }).some((flag) => text.includes(flag)));
  });
  expect(lacking).toEqual([]);
});

test("every command line in the manual names a command and options that exist", () => {
  const code = MANUAL.match(/^```[^]*?^```|`[^`]+`/gm).join("\n");
  const typed = [...code.matchAll(/(?:^|`|\$\(|&& )jidoka ([a-z]+)([^`#\n|&)]*)/gm)];
  const wrong = typed.filter(([, name, rest]) => {
    const command = COMMANDS.find(({ usage }) => usage.split(" ")[0] === name);
    const known = command && [...flagsOf(command), "--json", "--help", "-C"];
    return !known || (rest.match(/(?<= )--?[a-z][\w-]*/gi) ?? []).some((flag) => !known.includes(flag));
  });
  expect(typed.length).toBeGreaterThan(50);
  expect(wrong.map(([line]) => line)).toEqual([]);
});

test("every config key is in the manual", () => {
  const keysOf = (schema) =>
    Object.entries(schema).flatMap(([name, value]) => [
      ...(name === "properties" ? Object.keys(value) : []),
      ...(value && typeof value === "object" ? keysOf(value) : []),
    ]);
  const schemas = [repositoryFile, userFile].map((file) =>
    z.toJSONSchema(file(), { io: "input", unrepresentable: "any" }),
  );
  const keys = [...new Set(schemas.flatMap(keysOf))];
  expect(keys).toContain("usdPerRun");
  expect(keys.filter((key) => !new RegExp(`[\`.]${key}\\b|\\b${key}:`).test(MANUAL))).toEqual([]);
});
