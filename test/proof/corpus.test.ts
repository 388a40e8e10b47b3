import { corpusOf } from "./corpus/run.js";

// A sample. test/long/proof-corpus.test.ts runs all of it.
corpusOf("node:test", (name) => /deletes the test|script with true|exits at|renames the file/.test(name));
corpusOf("pytest", (name) => /filters the items|rewrites the outcome|parametrises/.test(name));
