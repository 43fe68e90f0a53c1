import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { typeNamed, withWorkflowTypes } from '../../definition/config.js';
import { errorText } from '../../errors/error-text.js';
import { UsageError } from '../../errors/usage-error.js';
import { decodeBody } from '../../source/decode-body.js';
import { UnreadableSource } from '../../source/source-row.js';
import { within } from '../../util/within.js';
import type { Installation } from '../installation.js';
import { publishDrafts } from '../messages/publish.js';
import { HttpError } from './access.js';
import { checked } from './read-request.js';
import { shortText } from './routes.js';

const CONFIRM_MS = 15_000;

/** AMQP holds each of these in 255 bytes. */
const short = z.string().regex(/^[ -~]{1,255}$/, 'Must be 1 to 255 printable ASCII characters');

export const PUBLISH = {
  path: '/messages/:type',
  summary: 'Publish the request body as one message. The answer comes once the broker has confirmed it',
  request: z.strictObject({
    type: shortText.describe('The name of a message type'),
    name: short.describe('What $message.name reads; the type by default').optional(),
  }),
  headers: z.object({
    'idempotency-key': short.describe('The message id: sent again with it, a message takes effect once').optional(),
    'content-type': short.optional(),
    traceparent: short.describe('Passed on with the message').optional(),
  }),
};

export async function publishRequest(installation: Installation, request: FastifyRequest): Promise<{ id: string }> {
  const { type: typeName, name } = checked(PUBLISH.request, {
    ...(request.query as object),
    ...(request.params as object),
  });
  const { 'idempotency-key': id, 'content-type': contentType, traceparent } = checked(PUBLISH.headers, request.headers);
  const type = typeNamed(withWorkflowTypes(await installation.config()), typeName);
  const body = (request.body as Buffer | undefined) ?? Buffer.alloc(0);

  // The sender is still there to be told, which is better than a dead letter.
  try {
    decodeBody(type.source, body, contentType);
  } catch (error) {
    throw error instanceof UnreadableSource ? new UsageError(error.message) : error;
  }

  const message = { id, name, body, contentType, headers: traceparent ? { traceparent } : undefined };

  try {
    const [sentId] = await within(CONFIRM_MS, publishDrafts(installation, type, [message]));
    return { id: sentId as string };
  } catch (error) {
    const advice = 'It may yet arrive: send it again with the same Idempotency-Key.';
    throw new HttpError(503, `The broker did not confirm the message (${errorText(error)}). ${advice}`);
  }
}
