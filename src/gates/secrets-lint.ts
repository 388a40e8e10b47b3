export interface Hit {
  /** The kind of secret, in words. */
  what: string;
  at: number;
  text: string;
}

/**
 * For each scanner of secretlint's recommended preset, something that all of its matches hold. Secretlint is loaded only
 * for a text that has one. A test fails when an upgrade changes the list of scanners.
 */
export const SIGNS: Record<string, RegExp> = {
  "1password": /ops_ey/,
  anthropic: /sk-ant-api/,
  aws: /secret_?access_?key/i,
  basicauth: /:\/\/[\w-]{1,256}:[\w-]{1,256}@/,
  "database-connection-string": /(?:mongodb|srv|mysqlx?|postgres(?:ql)?):\/\//i,
  gcp: /private_key_id/,
  github: /gh[pousr]_\w{36}|github_pat_/,
  linear: /lin_api_/,
  npm: /x-oauth-basic@|_authToken=|npm_\w{36}/,
  openai: /T3BlbkFJ/,
  privatekey: /PRIVATE KEY/,
  sendgrid: /SG\.\w{1,128}\./,
  shopify: /shp(?:pa|ca|at|ss)_/,
  slack: /x(?:ox[bpaor]|app)-|hooks\.slack\.com/i,
};

/** The password of a test's own database opens nothing for anyone else. */
const ON_LOOPBACK = /@(localhost|127\.0\.0\.1)(?![\w.-])/;

/** The lines of a text that hold an evident credential. */
export async function credentialsIn(path: string, content: string): Promise<Hit[]> {
  const kinds = Object.keys(SIGNS).filter((kind) => SIGNS[kind]?.test(content));
  if (kinds.length === 0) return [];
  const [{ lintSource }, { rules }] = await Promise.all([
    import("@secretlint/core"),
    import("@secretlint/secretlint-rule-preset-recommend"),
  ]);
  // This leaves out the preset's filter too, with which a comment could excuse its own line.
  const chosen = rules
    .map((rule) => ({ id: rule.meta.id.replace("@secretlint/secretlint-rule-", ""), rule }))
    .filter(({ id }) => kinds.includes(id));
  const { messages } = await lintSource({
    // Told of a .p12 file, secretlint would open that path on this machine.
    source: { content, filePath: path, ext: path.endsWith(".json") ? ".json" : "", contentType: "text" },
    options: { config: { rules: chosen }, noPhysicFilePath: true },
  });
  return messages.flatMap(({ ruleId, range: [start, end] }) => {
    if (ruleId !== "gcp" && ON_LOOPBACK.test(content.slice(start, end))) return [];
    const [at, stop] = [content.lastIndexOf("\n", start) + 1, content.indexOf("\n", end - 1)];
    const text = content.slice(at, stop < 0 ? undefined : stop).trim();
    return { what: `what looks like a credential (secretlint's rule "${ruleId}")`, at, text };
  });
}
