import { unknownName } from '../values/nearest.js';
import { connectionAt } from './connection.js';
import type { HttpConnection, NamedConnection } from './connection-definition.js';
import type { Place } from './document/place.js';
import type { NotifySpec } from './schema/settings-schema.js';

export type NotifyEvent = NotifySpec['on'][number];

/** Whom to tell of which events. */
export interface NotifyRule {
  readonly on: readonly NotifyEvent[];
  /** With no `queue`, a message goes to that of its type. */
  readonly to: { readonly connection: HttpConnection } | { readonly type: string; readonly queue: string | undefined };
}

export function buildNotifyRules(
  specs: readonly NotifySpec[],
  place: Place,
  connections: ReadonlyMap<string, NamedConnection | undefined>,
): NotifyRule[] {
  return specs.flatMap(({ on, connection: name, publish, queue }, index): NotifyRule[] => {
    if (publish !== undefined && name === undefined) return [{ on, to: { type: publish, queue } }];

    if (name === undefined || publish !== undefined || queue !== undefined) {
      place.at(index).report('Give either "connection", or "publish" with an optional "queue".');
      return [];
    }
    const connection = connectionAt('http', name, connections, place.at(index, 'connection'));
    return connection ? [{ on, to: { connection } }] : [];
  });
}

/** For once the types and workflows are known, by name. */
export function checkNotifiedTypes(
  rules: readonly NotifyRule[],
  place: Place,
  known: ReadonlyMap<string, unknown>,
): void {
  for (const { to } of rules) {
    if ('type' in to && to.queue === undefined && !known.has(to.type)) {
      place.report(`${unknownName('type', to.type, known.keys())} For a type of another service, name its "queue".`);
    }
  }
}
