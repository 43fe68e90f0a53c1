import { type HttpReply, type HttpRequest, standIns } from '../../connections/send-request.js';
import type { Config } from '../../definition/config.js';
import { parseJson, stringifyJson } from '../../values/json/json.js';
import { fromNative } from '../../values/json/native.js';
import type { Value, ValueObject } from '../../values/value.js';

/** What a connection answers to the calls that fit `method` and `path`. */
export interface GivenReply {
  readonly method?: string | undefined;
  readonly path?: string | undefined;
  /** Default: 200. */
  readonly status?: number | undefined;
  readonly body?: unknown;
  /** How many calls it answers. Default: all. */
  readonly times?: number | undefined;
}

/** A call that a connection was given. The connection's own headers are left out. */
export type MadeCall = {
  readonly connection: string;
  readonly method: string;
  readonly path: string;
  readonly query: ValueObject;
  readonly headers: ValueObject;
  readonly body: Value;
};

/** Stands in for the service behind each HTTP connection of a config, so that no call leaves the process. */
export class Services {
  readonly calls: MadeCall[] = [];
  /** Those of `http` steps that no reply fitted. They were refused. */
  readonly unanswered: MadeCall[] = [];
  private readonly replies: { readonly connection: string; readonly reply: GivenReply; left: number }[] = [];

  constructor({ settings }: Config) {
    for (const [name, connection] of settings.connections) {
      if (connection?.kind === 'http') standIns.set(connection, (request) => this.answer(name, request));
    }
  }

  add(connection: string, reply: GivenReply): void {
    this.replies.push({ connection, reply, left: reply.times ?? Number.POSITIVE_INFINITY });
  }

  clear(): void {
    for (const list of [this.calls, this.unanswered, this.replies]) list.length = 0;
  }

  private answer(connection: string, { method, path, query, headers, body }: HttpRequest): HttpReply {
    const parameters = new URLSearchParams(query);
    const valuesOf = (name: string) =>
      parameters.getAll(name).length > 1 ? parameters.getAll(name) : parameters.get(name);
    const call = {
      connection,
      method,
      path,
      query: Object.fromEntries([...parameters.keys()].map((name) => [name, valuesOf(name)])),
      headers: Object.fromEntries(
        Object.entries(headers).filter(([name]) => !/^(idempotency-key|webhook-.*)$/.test(name)),
      ),
      body: body === undefined ? null : parseJson(body.toString()),
    };
    this.calls.push(call);

    const found = this.replies.find(
      ({ reply, ...given }) =>
        given.connection === connection &&
        given.left > 0 &&
        (reply.method ?? method) === method &&
        (reply.path ?? path) === path,
    );
    if (found) {
      found.left--;
      const { status = 200, body: given } = found.reply;
      return { status, body: Buffer.from(given === undefined ? '' : stringifyJson(fromNative(given))) };
    }

    // What is published needs no reply.
    if ('webhook-id' in headers) return { status: 204, body: Buffer.alloc(0) };
    this.unanswered.push(call);
    return { status: 400, body: Buffer.from('The test gives no reply to this call.') };
  }
}
