// Preloaded into a runner, to put its machine's clock wrong by SKEW_MS.
const [Real, skew] = [Date, Number(process.env.SKEW_MS)];
globalThis.Date = class extends Real {
  constructor(...given) {
    super(...(given.length > 0 ? given : [Real.now() + skew]));
  }
  static now = () => Real.now() + skew;
};
