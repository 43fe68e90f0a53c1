import { z } from 'zod';
import { parseDuration } from '../../values/time/duration.js';

const DAY_MS = 86_400_000;
const BYTE_UNITS: Readonly<Record<string, number>> = { kb: 1e3, kib: 1024, mb: 1e6, mib: 1024 ** 2 };

/**
 * What a text is, for editors. A `template` has `{FORMULA}` placeholders, and a `fieldOrFormula` is first tried as a
 * field's name. A `step` or `task` is one of the same file. From `table` on, each names something outside the file.
 */
export type Role =
  | 'formula'
  | 'template'
  | 'fieldOrFormula'
  | 'sql'
  | 'secret'
  | 'step'
  | 'task'
  | 'table'
  | 'type'
  | 'workflow'
  | 'check'
  | 'sharedSteps'
  | 'connection'
  | 'script'
  | 'hook'
  | 'decoder';

/** The role stands in the JSON Schema as `role`. */
export function withRole<Schema extends z.ZodType>(role: Role, schema: Schema): Schema {
  return schema.meta({ role });
}

export const text = z.string().min(1);
export const formulaText = withRole('formula', text);
export const template = withRole('template', text);
export const tableName = withRole('table', text);
export const sqlText = withRole('sql', text);
export const count = z.int().min(1).max(1_000_000_000);
export const description = z.string().describe('A note for whoever reads the definition.');

export const name = text.max(200).regex(/^(?!\s)\P{Cc}*(?<!\s)$/u, 'A name is one line, with no space at either end.');

export const scalarFormula = z.union([withRole('formula', z.string()), z.number(), z.boolean(), z.null()]);
export const literal = z.unknown().describe('Taken as it is written, not as a formula.');
export const formula = z.union([scalarFormula, z.strictObject({ value: literal })], {
  error: ({ input }) =>
    Array.isArray(input) ? 'Expected a formula. For a list as it stands, write { value: […] }.' : undefined,
});
export const formulas = z.record(z.string(), formula);
export const condition = z.union([withRole('formula', z.string()), z.boolean()]);

export type FormulaSpec = z.output<typeof formula>;

/** A text that `read` understands. A number is let through to it, so that a missing unit gets the same advice. */
export function quantity<Amount>(read: (written: string) => Amount | undefined, advice: string) {
  return z.union([z.string(), z.number()]).transform((written, context) => {
    const amount = read(String(written));
    if (amount === undefined) context.addIssue(`"${written}" cannot be used here. ${advice}`);
    return amount ?? z.NEVER;
  });
}

function durationWithin(written: string, leastMs: number, mostMs: number): number | undefined {
  const ms = parseDuration(written);
  return ms !== undefined && ms >= leastMs && ms <= mostMs ? Math.round(ms) : undefined;
}

function parseBytes(written: string): number | undefined {
  const [, digits, unit] = /^(\d+) ?([km]i?b)?$/.exec(written.toLowerCase()) ?? [];
  const bytes = Number(digits) * (BYTE_UNITS[unit ?? ''] ?? 1);
  return bytes >= 1 && bytes <= 256 * 1024 ** 2 ? bytes : undefined;
}

export const duration = quantity(
  (written) => durationWithin(written, 0, 365 * DAY_MS),
  'Write a duration with its unit, such as 500ms, 30s, 5m, 2h or 7d, of at most 365d.',
);

export const timeout = quantity(
  (written) => durationWithin(written, 1, 24 * DAY_MS),
  'Write a duration from 1ms to 24d, such as 30s.',
).describe('How long one statement may run. Default: 30s.');

const retention = quantity(
  (written) => (written === 'forever' ? Infinity : durationWithin(written, 1, 36_500 * DAY_MS)),
  'Write a duration above zero, such as 12h or 30d, or "forever".',
).describe('How long a handled id is remembered: a duration, or "forever". Default: 7d.');

export const retry = z.strictObject({
  attempts: count.optional().describe('Tries in all, the first included.'),
  delays: z.array(duration).min(1).optional().describe('The wait before each further try. The last one repeats.'),
});

const limits = z
  .strictObject({
    bodyBytes: quantity(parseBytes, 'Write a size of at most 256MiB, such as 512KiB or 16MiB.')
      .optional()
      .describe('The size of a body. Default: 16MiB.'),
    depth: z.int().min(1).max(1000).optional().describe('How deeply a body may nest. Default: 64.'),
    rows: count.optional().describe('Rows in a message. Default: 100000.'),
  })
  .describe('A message past one of these is a dead letter.');

/** A text that one of the platform's constructors takes without throwing. */
export function acceptedBy(construct: (written: string) => unknown, what: string, advice: string) {
  return z.string().superRefine((written, context) => {
    try {
      construct(written);
    } catch {
      context.addIssue(`Unknown ${what} "${written}". ${advice}`);
    }
  });
}

/**
 * Intl takes these, but Postgres does not know them or reads them otherwise: +02:00 as two hours west, CET and PST
 * with no summer time, IST as Israel's time and not India's.
 */
const UNCLEAR_ZONE = /^(?:[+\-−]|SystemV\/|(?!UTC|UCT|GMT|PRC|ROC|ROK)[a-z]{3}$|US\/Pacific-New|Canada\/East-Sask)/i;
const ZONE_ADVICE = 'Write an IANA name, such as Europe/Berlin or UTC.';

export const timezone = z
  .string()
  .refine((zone) => !UNCLEAR_ZONE.test(zone), {
    abort: true,
    error: ({ input }) =>
      `The time zone "${input}" may mean one thing to Postgres and another to formulas. ${ZONE_ADVICE}`,
  })
  .pipe(acceptedBy((timeZone) => new Intl.DateTimeFormat('en', { timeZone }), 'time zone', ZONE_ADVICE))
  .describe('The zone of timestamps that have no offset, and of TODAY(). Default: UTC.');

/** The keys that a type may set for itself, and `defaults` in rowgate.yaml for all of them. */
export const typeDefaults = {
  commit: z.enum(['step', 'row', 'message']).optional().describe('When pending work commits by itself. Default: row.'),
  retry: retry.optional().describe('How often, and when, a job that ends in "retry" runs again.'),
  timeout: timeout.optional(),
  rejectedRows: z.boolean().optional().describe('With false, a rejected row leaves only its error entry.'),
};

/** The keys that a type may set for itself, and the top of rowgate.yaml for all of them. */
export const sharedSettings = {
  timezone: timezone.optional(),
  retention: retention.optional(),
  limits: limits.optional(),
};
