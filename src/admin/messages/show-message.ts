import { NotFound } from '../../errors/usage-error.js';
import type { DeadSelection } from '../../store/dead-letters/dead-selection.js';
import type { DetailWithBody, StoredDetail } from '../../store/messages/details.js';
import { deadDetails, detailsOf } from '../../store/messages/details.js';
import type { Envelope } from '../../store/messages/envelope.js';
import type { Installation } from '../installation.js';
import { bodySourcesOf, maskEnvelope, ownTypeOf, type ShownBody, showBody } from './masking.js';

export type MessageDetail = StoredDetail & ShownBody;

export type BodyView = (type: string, bytes: Buffer | null, envelope: Envelope | null) => ShownBody;

/** One message, whatever its status. Given an id that several share, it shows one of them. */
export async function showMessage(
  installation: Installation,
  { type, key }: { type: string; key: string },
  view?: BodyView,
): Promise<MessageDetail> {
  const [message] = await masked(installation, await detailsOf(await installation.database(), type, key), view);
  if (message) return message;

  throw new NotFound(
    `No such message of the type ${type} is on record. It may still be in its queue, or be past its retention.`,
  );
}

export async function showDead(
  installation: Installation,
  { limit = 10, ...selection }: DeadSelection,
): Promise<{ deadLetters: MessageDetail[] }> {
  return { deadLetters: await masked(installation, await deadDetails(installation, { ...selection, limit })) };
}

async function masked(installation: Installation, rows: DetailWithBody[], view?: BodyView): Promise<MessageDetail[]> {
  const config = await installation.config();
  const show: BodyView = view ?? ((type, ...kept) => showBody(bodySourcesOf(config, type), ...kept));
  return rows.map(({ body, envelope, ...row }) => ({
    ...row,
    envelope: envelope && maskEnvelope(envelope, ownTypeOf(config, row.type)?.source.publishedSecrets),
    ...show(row.type, body === null ? null : Buffer.from(body, 'base64'), envelope),
  }));
}
