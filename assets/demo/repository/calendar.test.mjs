import assert from "node:assert/strict";
import { test } from "node:test";
import { daysInYear, isLeapYear } from "./calendar.mjs";

test("every fourth year is a leap year", () => {
  assert.equal(daysInYear(2024), 366);
  assert.equal(daysInYear(2023), 365);
});

test("2000 was a leap year", () => {
  assert.equal(isLeapYear(2000), true);
});

test("1900 was not a leap year", () => {
  assert.equal(isLeapYear(1900), false);
});
