import ms from "ms";
import * as z from "zod";

/** YAML reads a bare `true` or `3` as another type, though a person meant the text. */
export const text = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);

export const command = text.pipe(z.string().trim().min(1, "expected a command"));

/** One item needs no brackets. */
export const list = z.union([z.array(text), text.transform((one) => [one])], "expected a list, such as [a, b]");

export const variables = z.record(z.string().regex(/^[A-Za-z_]\w*$/), text);

export const count = z.number().int().min(0);

const NEEDS_UNIT = "expected a duration with its unit, such as 90s, 20m or 2h";

export const duration = z
  .string(NEEDS_UNIT)
  .regex(/^[\d.]+ *[a-z]+$/i, NEEDS_UNIT)
  .transform((value) => ms(value as ms.StringValue))
  .pipe(z.number(NEEDS_UNIT).positive(NEEDS_UNIT));

/** For one plain timer, which would fire at once if it were set for longer than this. */
export const delay = duration.transform((length) => Math.min(length, 2 ** 31 - 1));

const SIZE = /^(\d+(?:\.\d+)?) *([kmgt])i?b?$/i;

export const size = z
  .string()
  .regex(SIZE, "expected a size with its unit, such as 512MB or 20GB")
  .transform((value) => {
    const [, amount, unit = ""] = SIZE.exec(value) ?? [];
    return Math.round(Number(amount) * 1024 ** ("kmgt".indexOf(unit.toLowerCase()) + 1));
  });

export const name = z.string().regex(/^\w[\w .:-]*$/, "expected a name made of letters, digits, spaces and _ . : -");
