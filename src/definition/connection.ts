import { INVALID_URL, isValidUrl, urlsByHost } from '../postgres/database-url.js';
import { unknownName } from '../values/nearest.js';
import type { NamedConnection } from './connection-definition.js';
import type { Place } from './document/place.js';
import type { ConnectionSpec } from './schema/connection-schema.js';

const DEFAULT_CONCURRENCY = 8;
const DEFAULT_TIMEOUT_MS = 10_000;

export const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

export const TRANSPORT_HEADERS = /^(content-length|transfer-encoding|connection|keep-alive|upgrade|expect)$/i;

/** The type under which what is published to a connection waits, and becomes a dead letter. */
export function deliveryTypeName(connection: string): string {
  return `connection:${connection}`;
}

/** No problem that it reports quotes a value. */
export function buildConnection(name: string, spec: ConnectionSpec, place: Place): NamedConnection {
  const { url, secret, rate: intervalMs, concurrency = DEFAULT_CONCURRENCY, timeout = DEFAULT_TIMEOUT_MS } = spec;
  const base = { name, url, concurrency, intervalMs, timeoutMs: timeout };

  if (/^postgres(ql)?:\/\//.test(url)) {
    for (const key of ['headers', 'secret', 'rate'] as const) {
      if (spec[key] !== undefined) place.at(key).reportKey(`"${key}" goes only with an HTTP connection.`);
    }
    if (!isValidDatabaseUrl(url)) place.at('url').report(`This ${INVALID_URL}`);
    return { ...base, kind: 'postgres' };
  }

  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    place.at('url').report('Expected a URL that begins with http://, https:// or postgres://.');
  }
  const headers = place
    .at('headers')
    .entries(spec.headers)
    .map(([header, value, at]) => {
      if (TRANSPORT_HEADERS.test(header)) at.reportKey('Rowgate sets this header itself.');
      if (!HEADER_VALUE.test(value.trim())) at.report('A header is one line of Latin-1 text.');
      return [header.toLowerCase(), value.trim()];
    });
  return { ...base, kind: 'http', headers: Object.fromEntries(headers), secret };
}

function isValidDatabaseUrl(url: string): boolean {
  try {
    return urlsByHost(url).every(isValidUrl);
  } catch {
    // Its hosts and ports do not pair up.
    return false;
  }
}

/** The connection that is named at a place. Undefined, and a problem, unless there is one of that kind. */
export function connectionAt<Kind extends NamedConnection['kind']>(
  kind: Kind,
  name: string,
  connections: ReadonlyMap<string, NamedConnection | undefined>,
  place: Place,
): Extract<NamedConnection, { kind: Kind }> | undefined {
  const connection = connections.get(name);
  if (connection?.kind === kind) return connection as Extract<NamedConnection, { kind: Kind }>;

  if (connection) {
    place.report(`The connection "${name}" needs ${kind === 'http' ? 'an http(s)' : 'a postgres'}:// URL for this.`);
  } else if (!connections.has(name)) {
    place.report(`${unknownName('connection', name, connections.keys())} Add it to "connections" in rowgate.yaml.`);
  }
  return undefined;
}
