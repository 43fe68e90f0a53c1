import { z } from 'zod';
import { parseDuration } from '../../values/time/duration.js';
import { count, quantity, text, timeout } from './common.js';

export const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'This cannot be the name of an HTTP header.');

/** `20/s` or `100/15m`, as the milliseconds from one call to the next. */
function parseRate(written: string): number | undefined {
  const [, calls, amount, unit] = /^([1-9]\d*) ?\/ ?(\d*)([a-z]+)$/.exec(written) ?? [];
  const periodMs = parseDuration(`${amount || 1}${unit}`);
  return periodMs ? periodMs / Number(calls) : undefined;
}

/** The keys that a connection and a `script` step share. */
export const callLimits = {
  concurrency: count.optional().describe('The most calls under way at once, on each worker.'),
  rate: quantity(parseRate, 'Write calls and a period, such as 20/s, 600/m or 100/15m.')
    .optional()
    .describe('The most calls in a period, by all workers together, such as 20/s.'),
};

/** The usual message would quote the value, which may be a credential. */
export function expecting(what: string): { error: z.core.$ZodErrorMap } {
  return { error: ({ code }) => (code === 'invalid_type' ? `Expected ${what}.` : undefined) };
}

const credential = z.string(expecting('a text. Put it in quotes'));

export const signingSecret = credential
  .regex(/\S/, 'This must not be empty.')
  .refine((secret) => !/^whsec_(?![\w+/-]{2})/.test(secret), 'The key is missing after "whsec_".');

export const connectionSchema = z.strictObject(
  {
    url: text.describe('An http://, https:// or postgres:// URL. Paths are added to its own.'),
    headers: z
      .record(headerName, credential, expecting('a mapping, such as { authorization: … }'))
      .optional()
      .describe('Sent with every call, such as authorization.'),
    secret: signingSecret.optional().describe('Signs what is published to it, as Standard Webhooks.'),
    ...callLimits,
    concurrency: count.optional().describe('The most calls under way at once, on each worker. Default: 8.'),
    timeout: timeout.optional().describe('How long one call may take. Default: 10s.'),
  },
  expecting('a mapping, such as { url: … }'),
);

export type ConnectionSpec = z.output<typeof connectionSchema>;
