import { parentPort, workerData } from "node:worker_threads";
import { inputCount, inputOf } from "./inputs.js";
import { PARSERS } from "./parsers.js";

const { plan, progress } = workerData;

parentPort.on("message", async ({ name, from }) => {
  const parser = PARSERS[name];
  for (let index = from; index < inputCount(parser, plan); index++) {
    const { text, how } = inputOf(parser, plan, index);
    Atomics.store(progress, 0, index);
    try {
      await parser.read(text);
    } catch (error) {
      const input = text.length < 2000 ? JSON.stringify(text) : how;
      parentPort.postMessage(`input ${index} (${input}): ${String(error.stack).slice(0, 400)}`);
    }
  }
  parentPort.postMessage(null);
});
