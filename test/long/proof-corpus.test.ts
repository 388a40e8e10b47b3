import { corpusOf } from "../proof/corpus/run.js";
import { PROJECTS } from "../support/runners.js";

for (const runner of Object.keys(PROJECTS)) corpusOf(runner);
