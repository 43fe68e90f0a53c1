import { randomUUID } from 'node:crypto';
import { queueNamed } from '../worker/queues.js';
import { type Installation, typeNamed } from './installation.js';

export interface PublishRequest {
  readonly type: string;
  /** Each body is JSON text, and is sent as it is. A message with no id gets a new one. */
  readonly messages: readonly { readonly body: string; readonly id?: string | undefined }[];
  /** What `$message.name` reads. The default is the type's name. */
  readonly name?: string | undefined;
}

/** Resolves once the broker has confirmed every message. */
export async function publish(installation: Installation, request: PublishRequest): Promise<{ ids: string[] }> {
  const config = await installation.config();
  const type = typeNamed(config, request.type);
  const transport = await installation.transport();

  const messages = request.messages.map(({ body, id = randomUUID() }) => ({
    destination: { queue: type.queue },
    id,
    name: request.name ?? type.name,
    body: Buffer.from(body),
    contentType: 'application/json',
  }));

  await transport.declare(queueNamed(config, type.queue));
  await transport.publish(messages);
  return { ids: messages.map((message) => message.id) };
}
