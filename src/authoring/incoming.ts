import type { Incoming } from '../jobs/job.js';

/** What may come with a body. */
export type MessageOptions = Partial<Pick<Incoming, 'id' | 'contentType' | 'name' | 'routingKey' | 'headers'>>;

/** A message as a broker would hand it over for the first time. */
export function incomingOf(body: Buffer, { id, contentType, name, routingKey, headers }: MessageOptions): Incoming {
  return {
    id,
    idScope: undefined,
    mark: undefined,
    body,
    contentType,
    name,
    routingKey,
    timestampMs: Date.now(),
    headers: headers ?? {},
    redelivered: false,
  };
}
