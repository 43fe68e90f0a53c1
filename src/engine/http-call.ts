import { hash, randomUUID } from 'node:crypto';
import { unescape as percentDecode } from 'node:querystring';
import { credentialsOf } from '../connections/credentials.js';
import { limiterOf } from '../connections/limiter.js';
import { postJson } from '../connections/post-json.js';
import { type HttpReply, isSuccess, isTransient, NoReply, sendRequest } from '../connections/send-request.js';
import { HEADER_VALUE } from '../definition/connection.js';
import type { HttpStep } from '../definition/step.js';
import { hideSecrets } from '../source/hide-secrets.js';
import { readJson } from '../source/json/read-json.js';
import { secretsOf } from '../source/mask.js';
import { UnreadableSource } from '../source/source-row.js';
import { cleanText } from '../values/clean-text.js';
import { stringifyJson } from '../values/json/json.js';
import { percentEncode, toText } from '../values/text.js';
import { isList, type Value, ValueError, type ValueObject } from '../values/value.js';
import { evaluateNamed, toObject } from './assignments.js';
import { callBefore, callOnce } from './calls.js';
import { allSecretsOf } from './derived-secrets.js';
import { type Flow, ServiceUnavailable } from './requests.js';
import type { RowRun } from './row-run.js';

/** How much of a refusal's body its error quotes. */
const QUOTED_LENGTH = 300;

/** Makes one try of an `http` step, and gives the reply as rows. */
export function* callHttp(row: RowRun, step: HttpStep, tried: number): Flow<ValueObject[]> {
  if (step.isDelivery) return yield* callOnce(row, step, tried, null, () => deliver(row, step));

  const { connection, method } = step;
  const { timezone, source } = row.program.type;
  const path = step.path.evaluate(row);
  const query = toObject(evaluateNamed(row, step.query));
  const given = headersFrom(toObject(evaluateNamed(row, step.headers)), timezone);
  const body = step.body && toObject(yield* callBefore(row, step, evaluateNamed(row, step.body)));

  if (row.input.watcher) {
    for (const credential of credentialsOf(connection)) row.noteSecret(credential);
    row.input.watcher.sends({ request: { method, path }, query, headers: given, ...(body && { body }) });
  }

  const headers = { 'idempotency-key': idempotencyKey(row, step), ...traceHeadersOf(row), ...given };
  return yield* callOnce(row, step, tried, [path, query, given, body ?? null], async () => {
    const request = { method, path, query: queryText(row, query), headers, body: body && stringifyJson(body) };
    const reply = await answered(row, step, sendRequest(connection, request, source.limits.bodyBytes));

    if (reply.status === 404) return null;
    if (!isSuccess(reply.status)) throw new ValueError(describeReply(row, step, reply), String(reply.status));
    return readReply(row, step, reply);
  });
}

/** Sends a message that a `publish` step has left for a connection. */
async function deliver(row: RowRun, step: HttpStep): Promise<Value> {
  const { id, body, headers, routingKey } = row.message;
  const post = {
    id: id ?? '',
    json: stringifyJson(body),
    path: routingKey ?? '',
    headers: { ...headersFrom(headers, row.program.type.timezone), ...traceHeadersOf(row) },
  };

  notePublishedSecrets(row, post);

  const reply = await answered(row, step, postJson(step.connection, post));
  if (isSuccess(reply.status)) return null;
  throw new ValueError(describeReply(row, step, reply), String(reply.status));
}

/** A service may quote just a part of one, such as the token after `Bearer`. */
function notePublishedSecrets(row: RowRun, post: { path: string; headers: Record<string, string> }): void {
  const { source } = row.program.type;
  const { headers = [], path } = source.publishedSecrets ?? {};
  const texts = [
    ...secretsOf(source, row.input.source),
    ...headers.flatMap((name) => post.headers[name] ?? []),
    ...(path ? [post.path] : []),
  ];

  for (const text of texts) row.noteSecret([text, ...text.split(/[\s/?&=]/)]);
  if (path) row.noteSecret(post.path.split(/[/?&=]/).map((part) => percentDecode(part)));
}

/** A header that is NULL is left out. */
export function headersFrom(values: ValueObject, timezone: string): Record<string, string> {
  const headers: Record<string, string> = {};

  for (const [name, value] of Object.entries(values)) {
    const text = toText(value, timezone);
    if (!HEADER_VALUE.test(text)) throw new ValueError(`The header "${name}" must be one line of Latin-1 text.`);
    if (value !== null) headers[name.toLowerCase()] = text;
  }
  return headers;
}

function traceHeadersOf({ message }: RowRun): Record<string, string> | undefined {
  return message.traceHeaders as Record<string, string> | undefined;
}

/** A list repeats its name, and NULL is left out. */
function queryText(row: RowRun, values: ValueObject): string {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    (isList(value) ? value : [value])
      .filter((each) => each !== null)
      .map((each) => `${percentEncode(name)}=${percentEncode(toText(each, row.program.type.timezone))}`),
  );
  return pairs.join('&');
}

/** The same in every attempt. A row that somebody has mended is a new request. */
function idempotencyKey({ message, input, iteration, backwardJumps }: RowRun, { name }: HttpStep): string {
  const { number, data } = input.source;
  const job = message.recordKey ?? message.id ?? randomUUID();
  return hash('sha256', stringifyJson([message.type, job, number, data, name, iteration, backwardJumps])).slice(0, 32);
}

/** Gives any reply but one that asks for another try. */
async function answered(row: RowRun, step: HttpStep, sending: Promise<HttpReply>): Promise<HttpReply> {
  const reply = await sending.catch((error: unknown) => {
    throw error instanceof NoReply ? new ServiceUnavailable(error.message, error.code) : error;
  });
  if (!isTransient(reply.status)) return reply;

  if (reply.retryAfterMs !== undefined) await limiterOf(step.connection).pause(reply.retryAfterMs);
  throw new ServiceUnavailable(describeReply(row, step, reply), String(reply.status));
}

/** A service may quote what it was sent, as it stood in the URL or decoded. */
function describeReply(row: RowRun, { connection }: HttpStep, { status, body }: HttpReply): string {
  const secrets = [...credentialsOf(connection), ...allSecretsOf(row)].flatMap((each) => [each, percentEncode(each)]);
  const start = hideSecrets(body?.toString('utf8', 0, 10 * QUOTED_LENGTH) ?? '', secrets);
  const quoted = cleanText(start.replace(/\s+/g, ' ').trim(), QUOTED_LENGTH);
  return `The connection "${connection.name}" answered ${status}${quoted ? `: ${quoted}` : '.'}`;
}

function readReply(row: RowRun, { connection, use }: HttpStep, { body }: HttpReply): Value {
  const { source } = row.program.type;
  const what = `The reply of the connection "${connection.name}"`;
  if (!body) throw new ValueError(`${what} is larger than ${source.limits.bodyBytes} bytes (limits.bodyBytes).`);

  const text = new TextDecoder().decode(body).trim();
  if (text === '') return null;
  // Such as a plain OK, which nothing is going to read.
  if (!use.read && !/^[[{]/.test(text)) return { value: null };

  try {
    return readJson(source, text, true);
  } catch (error) {
    throw error instanceof UnreadableSource ? new ValueError(`${what} cannot be read: ${error.message}`) : error;
  }
}
