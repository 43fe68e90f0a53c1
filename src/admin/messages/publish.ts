import { typeNamed, withWorkflowTypes } from '../../definition/config.js';
import type { MessageType } from '../../definition/message-type.js';
import type { OutgoingMessage } from '../../transports/transport.js';
import { newMessageId } from '../../values/message-id.js';
import { queueNamed } from '../../worker/consuming/queues.js';
import type { Installation } from '../installation.js';

export interface PublishRequest {
  readonly type: string;
  /** Each body is JSON text, and is sent as it is. A message with no id gets a new one. */
  readonly messages: readonly { readonly body: string; readonly id?: string | undefined }[];
  /** What `$message.name` reads. The default is the type's name. */
  readonly name?: string | undefined;
}

/** Resolves once the broker has confirmed every message. */
export async function publish(installation: Installation, request: PublishRequest): Promise<{ ids: string[] }> {
  const type = typeNamed(withWorkflowTypes(await installation.config()), request.type);
  const messages = request.messages.map(({ body, id }) => {
    return { id, name: request.name, body: Buffer.from(body), contentType: 'application/json' };
  });
  return { ids: await publishDrafts(installation, type, messages) };
}

/** Gives the ids, once the broker has confirmed every message. */
export async function publishDrafts(
  installation: Installation,
  type: MessageType,
  drafts: readonly (Pick<OutgoingMessage, 'body'> & Partial<OutgoingMessage>)[],
): Promise<string[]> {
  const transport = await installation.transport();
  const messages = drafts.map(({ id = newMessageId(), name = type.name, ...content }) => {
    return { ...content, destination: { queue: type.queue }, id, name };
  });

  await transport.declare(queueNamed(withWorkflowTypes(await installation.config()), type.queue));
  await transport.publish(messages);
  return messages.map((message) => message.id);
}
