import { z } from 'zod';
import { withRole } from './common.js';

/** The usual messages would quote the value, which may be the secret. */
function expecting(what: string): { error: z.core.$ZodErrorMap } {
  return { error: ({ code }) => (code === 'invalid_type' ? `Expected ${what}.` : undefined) };
}

export const webhookSchema = z.strictObject(
  {
    verify: z.enum(['standard', 'stripe', 'github', 'shopify', 'token']).describe('How the sender proves itself.'),
    secret: withRole('secret', z.string(expecting('a text. Put it in quotes')))
      .min(1)
      .refine((secret) => !/^whsec_(?![\w+/-]{2})/.test(secret), 'The key is missing after "whsec_".')
      .describe('The signing secret, or the token. Read it from the environment.'),
  },
  expecting('a mapping with "verify" and "secret"'),
);

export type Webhook = Readonly<z.output<typeof webhookSchema>>;
