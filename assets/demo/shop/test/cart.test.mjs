import assert from "node:assert/strict";
import { test } from "node:test";
import { total } from "../src/cart.mjs";

test("a cart costs the sum of its lines", () => {
  assert.equal(total([{ price: 250, quantity: 2 }]), 500);
});
