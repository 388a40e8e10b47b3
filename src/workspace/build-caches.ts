/**
 * Go's cache is keyed by content, so what it holds of one tree is right for any other. That fails for C and assembly,
 * whose headers in other folders it does not track. `-exec=true` compiles and vets the tests and starts none.
 */
const GO = `[ -z "$(go list -f '{{range .CgoFiles}}c{{end}}{{range .SFiles}}s{{end}}' ./...)" ] && go test -exec=true ./...`;

/** A command to follow setup, so that no check compiles third-party code again. Its failure costs only time. */
export const cacheFillerFor = (setup: string): string | undefined =>
  /(^|&& *)go mod download\b/.test(setup) ? GO : undefined;
