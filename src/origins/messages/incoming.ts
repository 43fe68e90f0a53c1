import { formatOfPath } from '../../source/formats.js';
import { messageFrom } from '../../store/messages/envelope.js';
import type { Incoming } from './job.js';

/** What may come with a body. */
export type MessageOptions = Partial<Pick<Incoming, 'id' | 'contentType' | 'name' | 'routingKey' | 'headers'>>;

/** A message as a broker would hand it over for the first time. */
export function incomingOf(body: Buffer, options: MessageOptions): Incoming {
  const { id = null, contentType = null, name = null, routingKey = null, headers = {} } = options;
  return messageFrom({ id, contentType, name, routingKey, headers, timestampMs: Date.now() }, body);
}

/** The content type that a file's extension names, if it names a format. */
export function contentTypeOf(path: string): string | undefined {
  const format = formatOfPath(path);
  return format && `application/${format}`;
}
