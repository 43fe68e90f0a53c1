import { z } from 'zod';
import { withRole } from './common.js';
import { expecting, signingSecret } from './connection-schema.js';

export const webhookSchema = z.strictObject(
  {
    verify: z.enum(['standard', 'stripe', 'github', 'shopify', 'token']).describe('How the sender proves itself.'),
    secret: withRole('secret', signingSecret).describe(
      'The signing secret, or the token. Read it from the environment.',
    ),
  },
  expecting('a mapping with "verify" and "secret"'),
);

export type Webhook = Readonly<z.output<typeof webhookSchema>>;
