import { parse } from "smol-toml";

/** What people call the dependencies of their tests, the narrowest first. */
const TEST_NAMES = ["test", "tests", "testing", "dev"];

type Table = Record<string, unknown>;

const tableOf = (value: unknown) => Object(value) as Table;

/** A broken file names nothing; pip will say what is wrong with it. */
function parsed(text: string): Table {
  try {
    return parse(text);
  } catch {
    return {};
  }
}

/** A dependency group's requirements, with those of the groups that it includes. Only a recent pip reads groups. */
function requirementsOf(groups: Table, name: string, seen: Set<string>): string[] {
  const entries = groups[name];
  if (seen.has(name) || !Array.isArray(entries)) return [];
  seen.add(name);
  return entries.flatMap((entry) =>
    typeof entry === "string" ? entry : requirementsOf(groups, String(tableOf(entry)["include-group"]), seen),
  );
}

/** What the tests of a `pyproject.toml` need: an extra of the project, or requirements as shell words. */
export function testNeedsOf(text: string): { extra?: string; group: string[] } {
  const file = parsed(text);
  const [extras, groups] = [
    tableOf(tableOf(file.project)["optional-dependencies"]),
    tableOf(file["dependency-groups"]),
  ];
  const name = TEST_NAMES.find((each) => each in extras || each in groups) ?? "";
  const group = requirementsOf(groups, name, new Set()).map((each) => `'${each.replaceAll("'", '"')}'`);
  return { extra: name in extras ? name : undefined, group };
}
