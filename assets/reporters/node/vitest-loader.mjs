// Hands Vitest's main class, which not every version exports, to vitest.cjs.
export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (!url.includes("/vitest/dist/") || loaded.format !== "module") return loaded;
  const source = Buffer.from(loaded.source).toString();
  if (!/^(class Vitest|var Vitest = class) \{/m.test(source)) return loaded;
  return { ...loaded, source: `${source}\n;globalThis[Symbol.for("jidoka.vitest")]?.(Vitest);\n` };
}
