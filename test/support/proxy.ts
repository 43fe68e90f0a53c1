import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { LOOPBACK, listenOnLoopback } from './ports.js';

/** A link to a server that a test can spoil, without touching the server that other tests share. */
export interface FaultyLink {
  /** The server's URL, by way of the proxy. */
  readonly url: string;
  /** Breaks every connection, and each new one, until `restore`. */
  cut(): void;
  /** Imitates a half-open link: connections stay open, but nothing crosses, not even the news that one end has closed. */
  silence(): void;
  /** Silences the present connections for good, as a firewall does that has forgotten them. New ones work. */
  strand(): void;
  /** Ends a cut or a silence. What a silence held back then arrives, as it does when a network heals. */
  restore(): void;
  /** Adds this much to each round trip. */
  delay(ms: number): void;
  close(): Promise<void>;
}

const DEFAULT_PORTS: Record<string, number> = { 'postgres:': 5432, 'postgresql:': 5432, 'amqp:': 5672, 'redis:': 6379 };

/** @param rewrite changes each chunk that the server sends */
export async function startProxy(
  serverUrl: string,
  { rewrite = (chunk: Buffer): Buffer => chunk } = {},
): Promise<FaultyLink> {
  const url = new URL(serverUrl);
  const target = { host: url.hostname, port: Number(url.port || DEFAULT_PORTS[url.protocol]) };

  const sockets = new Set<Socket>();
  const stranded = new WeakSet<Socket>();
  const heldBack: (() => void)[] = [];
  let state: 'open' | 'cut' | 'silent' = 'open';
  let delayMs = 0;

  function cross(action: () => void): void {
    if (state === 'silent') heldBack.push(action);
    else action();
  }

  function forward(from: Socket, to: Socket, isReply: boolean): void {
    const inOrder = createDelayLine();
    const send = (action: () => void) => inOrder(isReply ? delayMs : 0, () => stranded.has(from) || cross(action));

    sockets.add(from);
    from.on('data', (chunk) => send(() => to.write(isReply ? rewrite(chunk) : chunk)));
    // An error is followed by 'close', which is all that the other end gets to know.
    from.on('error', () => {});
    from.on('close', () => {
      sockets.delete(from);
      send(() => to.end());
    });
  }

  function cut(): void {
    state = 'cut';
    heldBack.length = 0;
    for (const socket of sockets) socket.destroy();
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (state === 'cut') return void client.destroy();

    const upstream = connect({ ...target, noDelay: true });
    forward(client, upstream, false);
    forward(upstream, client, true);
  });
  url.host = `${LOOPBACK}:${await listenOnLoopback(server)}`;

  return {
    url: url.href,
    cut,
    silence() {
      state = 'silent';
    },
    strand() {
      for (const socket of sockets) stranded.add(socket);
    },
    restore() {
      state = 'open';
      for (const action of heldBack.splice(0)) action();
    },
    delay(ms) {
      delayMs = ms;
    },
    async close() {
      cut();
      await once(server.close(), 'close');
    },
  };
}

/** Runs each action after its delay, and never ahead of an earlier one whose delay was longer. */
function createDelayLine(): (delayMs: number, action: () => void) => void {
  const waiting: { dueAt: number; action: () => void }[] = [];

  function drain(): void {
    // Node's timers count whole milliseconds and can fire early, so the clock decides.
    while (waiting[0] && waiting[0].dueAt <= performance.now()) waiting.shift()?.action();
    if (waiting[0]) setTimeout(drain, waiting[0].dueAt - performance.now());
  }

  return (delayMs, action) => {
    if (waiting.push({ dueAt: performance.now() + delayMs, action }) === 1) drain();
  };
}
