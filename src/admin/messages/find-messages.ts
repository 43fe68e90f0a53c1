import type { MessageType } from '../../definition/message-type.js';
import { isTrackedInClear } from '../../origins/messages/tracking.js';
import { MASK } from '../../source/hide-secrets.js';
import { isHashed } from '../../store/messages/tracked.js';
import { type FindRequest, type Found, findRecords } from '../../store/search/find.js';
import type { Installation } from '../installation.js';
import { sourcesOf } from './masking.js';

/** The messages, of any type and status, that have a value as their id, as a tracked value or in a kept body. */
export async function findMessages(installation: Installation, request: FindRequest): Promise<Found> {
  const found = await findRecords(installation, request);
  // The command takes longer to load the config than to find a message.
  if (found.messages.every(({ tracked }) => tracked.length === 0)) return found;
  const config = await installation.config();

  const messages = found.messages.map((message) => {
    // A field may have been marked sensitive since its value was tracked.
    const type = config.types.find(({ name }) => name === message.type);
    const isShown = (name: string) => sourcesOf(config, message.type).length === 0 || clearNames(type).includes(name);
    const tracked = message.tracked.map(({ name, value }) => ({
      name,
      value: isShown(name) && !isHashed(value) ? value : MASK,
    }));
    return { ...message, tracked };
  });
  return { ...found, messages };
}

/** The names of the tracked keys that are known to hold nothing sensitive. */
export function clearNames(type: MessageType | undefined): string[] {
  return type?.track.filter((key) => isTrackedInClear(type, key)).map(({ name }) => name) ?? [];
}
