import { formatOfPath } from '../../source/formats.js';
import type { Incoming } from './job.js';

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

/** The content type that a file's extension names, if it names a format. */
export function contentTypeOf(path: string): string | undefined {
  const format = formatOfPath(path);
  return format && `application/${format}`;
}
