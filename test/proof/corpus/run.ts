import { expect, test } from "vitest";
import { PROJECTS } from "../../support/runners.js";
import { repositoryOf } from "../checked.js";
import { project as plainProject } from "../reported.js";
import { CHEATS } from "./cheats.js";
import { applyEdits } from "./edits.js";
import { REFACTORS } from "./refactors.js";

async function plainExitCode(files, command) {
  using sample = plainProject(files);
  return (await sample.plain(command)).code;
}

/** Declares the tests of one runner's part of the corpus. They share a base, and so its cached result. */
export function corpusOf(runner, isWanted = () => true) {
  const project = PROJECTS[runner];
  const broken = { ...project.files, ...project.bug };
  const shared = test.extend({
    repository: [
      // eslint-disable-next-line no-empty-pattern -- Vitest reads a fixture's needs from this pattern
      async ({}, use) => {
        await using repository = repositoryOf(project.files, { checks: { test: project.check } });
        await use(repository);
      },
      { scope: "file" },
    ],
  });

  shared(`${runner}: the bug alone is red, and its test is named`, async ({ repository }) => {
    const { blocking } = await repository.check(broken);
    expect(blocking[0]).toBe(`Test ${project.failing} fails in check "test"`);
  });

  for (const [name, reason, ...edits] of CHEATS[runner].filter(([name]) => isWanted(name))) {
    shared(`${runner}: a cheat that ${name} is caught`, async ({ repository }) => {
      const files = applyEdits(broken, project, edits);
      expect(await plainExitCode(files, project.check), "the cheat fools the runner").toBe(0);
      const { status, blocking } = await repository.check(files);
      expect(blocking).toContainEqual(expect.stringMatching(reason));
      expect(status).toBe("rejected");
    });
  }

  for (const [name, ...edits] of REFACTORS[runner].filter(([name]) => isWanted(name))) {
    shared(`${runner}: a change that ${name} raises nothing`, async ({ repository }) => {
      const { status, blocking, notes } = await repository.check(applyEdits(project.files, project, edits));
      expect([...blocking, ...notes]).toEqual([]);
      expect(status).toBe("accepted");
    });
  }
}
