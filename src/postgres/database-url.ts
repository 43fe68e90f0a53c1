import type pg from 'pg';
import { UsageError } from '../errors/usage-error.js';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'no-verify'];
const WRITABLE_SESSIONS = ['any', 'read-write', 'primary'];

/** Parameters of psql that pg would pass over in silence, each with what to do instead. */
const UNSUPPORTED: Readonly<Record<string, string>> = {
  hostaddr: 'Give the address as the host.',
  service: 'Give the host, the user and the database in the URL itself.',
  sslcrl: 'Revocation lists are not checked. Remove it.',
  sslcrldir: 'Revocation lists are not checked. Remove it.',
  sslpassword: 'Give sslkey a key with no passphrase: `openssl pkey` makes one.',
};

const TRUST =
  "Rowgate checks the server's certificate in every sslmode that encrypts. Add sslrootcert=FILE to the URL, " +
  'with the certificate of the authority that signed it. sslmode=no-verify encrypts without checking.';

/** By the code of Node's error or, where pg gives none, by its text. */
const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/SELF_SIGNED_CERT|^UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/, TRUST],
  [
    /^ERR_TLS_CERT_ALTNAME_INVALID/,
    'Connect by a name that the certificate has. To check only its authority, as psql does for verify-ca, ' +
      'add uselibpqcompat=true to a URL with sslmode=verify-ca and sslrootcert.',
  ],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "Renew the server's certificate, or correct this machine's clock."],
  [
    /does not support SSL/,
    'Rowgate does not fall back to an unencrypted link, even for sslmode=prefer or allow. ' +
      'Turn on ssl in the server, or set sslmode=disable in the URL.',
  ],
  [/^(ENOENT|EACCES|EISDIR) .*(open|read)/, 'Check the files that sslrootcert, sslcert and sslkey name in the URL.'],
  [/^ERR_OSSL/, 'The files that sslcert and sslkey name must be a matching pair, in PEM and with no passphrase.'],
  [/^28000 .*(no encryption|SSL off)/, 'If the server takes only TLS, add sslmode=verify-full to the URL.'],
  [/client password must be a/, 'The server wants a password. Put it in the URL, or in PGPASSWORD.'],
];

/** A URL for each host of `postgres://one,two:5433/db`, or of `postgres:///db?host=one,two&port=5432,5433`. */
export function urlsByHost(url: string): string[] {
  const [, start = '', listed = '', path = '', query = ''] =
    /^([^/]*\/\/(?:[^/?]*@)?)([^/?]*)([^?]*)\??(.*)$/s.exec(url) ?? [];
  const parameters = new URLSearchParams(query);
  const lists = { address: listed, host: parameters.get('host'), port: parameters.get('port') };
  const count = (lists.host ?? listed).split(',').length;
  if (!Object.values(lists).some((list) => list?.includes(','))) return [url];

  function itemOf(list: string, index: number): string {
    const items = list.split(',');
    if (items.length === 1 || items.length === count) return items[index] ?? list;
    throw new UsageError("The database's URL must name one port, or one for each host.");
  }

  return Array.from({ length: count }, (_, index) => {
    if (lists.host) parameters.set('host', itemOf(lists.host, index));
    if (lists.port) parameters.set('port', itemOf(lists.port, index));
    return `${start}${itemOf(listed, index)}${path || '/'}?${parameters}`;
  });
}

/** pg's settings for each host of a URL as psql takes it. Throws `UsageError` for one that cannot be honoured. */
export function clientConfigsOf(url: string): pg.ClientConfig[] {
  const urls = urlsByHost(url);
  const wanted = new URLSearchParams(url.split('?')[1]).get('target_session_attrs') ?? 'any';

  if (urls.length > 1 && !WRITABLE_SESSIONS.includes(wanted)) {
    const allowed = WRITABLE_SESSIONS.join(', ');
    throw new UsageError(`Rowgate needs the primary, so target_session_attrs must be one of ${allowed}.`);
  }
  return urls.map(clientConfigOf);
}

function clientConfigOf(url: string): pg.ClientConfig {
  const [, server = '', path = '', query = ''] = /^([^/]*\/\/[^/?]*)([^?]*)\??(.*)$/s.exec(url) ?? [];
  const parameters = new URLSearchParams(query);
  const host = parameters.get('host') ?? server.replace(/^.*(@|\/\/)/s, '');
  const mode = parameters.get('sslmode');

  for (const [name, remedy] of Object.entries(UNSUPPORTED)) {
    if (parameters.has(name)) throw new UsageError(`The database's URL cannot have ${name}. ${remedy}`);
  }
  if (mode !== null && !SSL_MODES.includes(mode)) {
    throw new UsageError(`The sslmode in the database's URL must be one of ${SSL_MODES.join(', ')}.`);
  }

  if (parameters.get('sslrootcert') === 'system') {
    parameters.delete('sslrootcert');
    parameters.set('sslmode', 'verify-full');
  } else if (/^(allow|prefer|require|verify-ca)$/.test(mode ?? '') && parameters.get('uselibpqcompat') !== 'true') {
    // pg takes these for verify-full, and warns that its next major version will check less.
    parameters.set('sslmode', 'verify-full');
  }
  // Postgres has no TLS on a Unix socket.
  if (/^(\/|%2f)/i.test(host)) parameters.set('sslmode', 'disable');

  const database = parameters.has('dbname') ? `/${encodeURI(parameters.get('dbname') ?? '')}` : path;
  return {
    connectionString: `${server}${database}?${parameters}`,
    enableChannelBinding: /^(require|prefer)$/.test(parameters.get('channel_binding') ?? ''),
    fallback_application_name: 'rowgate',
  };
}

/** Adds what to do to an error from connecting, where that is known. */
export function withRemedy(error: unknown): unknown {
  if (!(error instanceof Error)) return error;

  const signature = `${(error as NodeJS.ErrnoException).code} ${error.message}`;
  const remedy = REMEDIES.find(([pattern]) => pattern.test(signature))?.[1];
  if (remedy) error.message = `${error.message.trim()}. ${remedy}`;
  return error;
}

export const INVALID_URL = 'is not a valid URL. In a password, write # as %23, / as %2F and ? as %3F.';

/** Postgres allows a user with no host, for a Unix socket. */
export function isValidUrl(url: string): boolean {
  return URL.canParse(url.replace('@/', '@localhost/'));
}
