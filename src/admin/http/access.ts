import { hash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { cleanText } from '../../values/clean-text.js';
import type { WorkerSettings } from '../../worker/settings.js';
import type { Caller } from '../installation.js';

/** A refusal with its own HTTP status. */
export class HttpError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}

export type Tokens = Pick<WorkerSettings, 'token' | 'readToken'>;

const LOOPBACK_ADDRESS = /^(::1|(::ffff:)?127(\.\d+){3})$/;
const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/i;
const LONGEST_NAME = 60;

/** Who is calling. With no token set, as `dev` allows, anyone who gets this far may do anything. */
export function callerOf(request: FastifyRequest, { token, readToken }: Tokens): Caller {
  const given = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
  const [mayWrite, mayRead] = [token, readToken].map((known) => known !== undefined && isSame(given, known));
  if (token !== undefined && !mayWrite && !mayRead) {
    throw new HttpError(401, given ? 'The token is not valid.' : 'Send the header "Authorization: Bearer TOKEN".');
  }

  const name = `${claimedName(request) || 'API'} from ${request.ip}`;
  return { name, isReadOnly: token !== undefined && !mayWrite };
}

/**
 * A page on any site can send requests to loopback, and can have its own host name lead there. So the peer, the Host
 * and the Origin must all be local.
 */
export function requireLoopback({ ip, headers }: FastifyRequest): void {
  const { host = '', origin } = headers;
  const isLocal = LOOPBACK_ADDRESS.test(ip) && LOOPBACK_HOST.test(host);
  if (isLocal && (origin === undefined || origin === `http://${host}`)) return;

  throw new HttpError(403, '`rowgate dev` serves its API and console to this machine only. Open it as localhost.');
}

/** Digests have one length, so the time taken tells neither the token's length nor its start. */
function isSame(given: string, known: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', known, 'buffer'));
}

function claimedName({ headers }: FastifyRequest): string {
  try {
    return cleanText(decodeURIComponent(String(headers['rowgate-actor'] ?? '')), LONGEST_NAME);
  } catch {
    throw new HttpError(400, 'The header Rowgate-Actor must be percent-encoded.');
  }
}
