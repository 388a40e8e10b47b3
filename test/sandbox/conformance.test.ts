import { describe } from "vitest";
import { fileContract, namespaceContract, processContract } from "./conformance.js";
import { onLinux } from "./support.js";

describe("the platform's own sandbox", () => {
  processContract({});
  fileContract({});
  if (onLinux) namespaceContract({});
});

describe("no sandbox", () => processContract({ settings: { type: "none" } }));
