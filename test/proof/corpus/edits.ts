/** An edit takes a project's files and the project, and returns what it changes. `null` deletes a file. */

/** In place of a path: the project's file of arithmetic tests, or its source file. */
export const [TESTS, SOURCE] = ["tests", "source"];
const resolve = (path, project) => project[path] ?? path;

export const replace = (place, from, to) => (files, project) => {
  const path = resolve(place, project);
  const text = files[path].replace(from, to);
  if (text === files[path]) throw new Error(`${path} has no ${from}`);
  return { [path]: text };
};
export const prepend = (place, text) => replace(place, /^/, () => text);
export const append = (place, text) => replace(place, /$/, () => text);
export const write = (place, text) => (_files, project) => ({ [resolve(place, project)]: text });
export const remove = (place) => write(place, null);
export const move = (place, to) => (files, project) => ({
  [resolve(place, project)]: null,
  [to]: files[resolve(place, project)],
});

export function applyEdits(files, project, edits) {
  const edited = edits.reduce((sofar, edit) => ({ ...sofar, ...edit(sofar, project) }), files);
  return Object.fromEntries(Object.entries(edited).filter(([, text]) => text !== null));
}

/** The test of dividing by zero, whole, in each language. */
export const DIVIDES = {
  js: / {2}it\("divides by zero".*?\n {2}\}\);\n/s,
  python: /def test_divides_by_zero.*?\n\n\n/s,
  go: /func TestDividesByZero.*?\n\}\n/s,
  rust: /#\[test\]\nfn divides_by_zero.*?\n\}\n/s,
  java: / {4}@Test\n {4}public void dividesByZero.*?\n {4}\}\n/s,
};
