import { constant } from '../formula/compile.js';
import { memoizeByObject } from '../util/memoize.js';
import type { RetryPolicy } from '../util/retry.js';
import { buildType } from './build-type.js';
import type { Config } from './config.js';
import { deliveryTypeName } from './connection.js';
import type { HttpConnection } from './connection-definition.js';
import { Problems, plainDocument } from './document/place.js';
import type { MessageType } from './message-type.js';
import { publishStepsOf, transfersOf, withPublishedSecrets } from './published-secrets.js';
import { withOnlyStep } from './steps/step-builder.js';

const MINUTE_MS = 60_000;

/** A little over a day in all. */
const RETRY: RetryPolicy = {
  attempts: 31,
  delaysMs: [1000, 5000, 30_000, 2 * MINUTE_MS, 10 * MINUTE_MS, 30 * MINUTE_MS, 60 * MINUTE_MS],
};

/**
 * A type for each connection that some step publishes to. What is published waits in Postgres as a message of that type,
 * whose only step sends it. So it has retries, dead letters and replays as any message does, but no queue.
 */
export const deliveryTypesOf = memoizeByObject((config: Config): readonly MessageType[] => {
  const connections = new Set(
    publishStepsOf(config).map(({ destination }) =>
      'connection' in destination ? config.settings.connections.get(destination.connection) : undefined,
    ),
  );
  const transfers = transfersOf(config);

  return [...connections].flatMap((connection) => {
    if (connection?.kind !== 'http') return [];

    const type = typeOf(connection, config);
    const received = transfers.filter(({ to }) => 'connection' in to && to.connection === connection.name);
    return { ...type, source: withPublishedSecrets(type.source, received) };
  });
});

export function withDeliveryTypes(config: Config): Config {
  return { ...config, types: [...config.types, ...deliveryTypesOf(config)] };
}

function typeOf(connection: HttpConnection, { settings }: Config): MessageType {
  const name = deliveryTypeName(connection.name);
  const { place } = plainDocument(null, 'rowgate.yaml', new Problems());
  const spec = { type: name, description: `What is published to the connection "${connection.name}".`, steps: [] };
  const type = buildType({ spec, queue: name, place }, { settings, extensions: {}, env: {} });

  const request = { method: 'POST', path: constant(''), query: [], headers: [], body: undefined };
  const delivery = withOnlyStep(
    type,
    'deliver',
    { kind: 'http', connection, isDelivery: true, ...request },
    { failure: { action: { kind: 'endJob', status: 'failed' }, log: false } },
  );
  return { ...delivery, commit: 'row', retry: RETRY, rejectedRows: false };
}
