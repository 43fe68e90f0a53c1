import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { inspect, promisify } from 'node:util';
import { Redis } from 'ioredis';
import { expect, it, onTestFinished } from 'vitest';
import { makeCertificate } from '../support/certificate.js';
import { startLocalServer } from '../support/launch/local-server.js';
import { LOOPBACK, listenOnLoopback } from '../support/ports.js';
import { BROKERS, SERVER_OF } from '../support/producer.js';
import { describeWith, serverUrl } from '../support/servers.js';
import { uniqueName } from '../support/unique-name.js';
import { connectTo, listen, send } from './support.js';

const run = promisify(execFile);

const PRINT_DEPTH = `
  const { openTransport } = await import('./src/transports/open.ts');
  const transport = await openTransport(process.argv[1], { log: console });
  console.log(JSON.stringify(await transport.count(process.argv[2], 'waiting')));
  await transport.close();`;

/** Puts TLS, with a certificate of its own making, in front of a server. */
async function behindTls(plainUrl: string): Promise<{ url: string; certificate: string }> {
  const { key, certificate } = await makeCertificate();

  const url = new URL(plainUrl);
  const target = { host: url.hostname, port: Number(url.port || (url.protocol === 'amqp:' ? 5672 : 6379)) };
  const server = createServer({ key: await readFile(key), cert: await readFile(certificate) }, (client) => {
    pipeline(client, connect(target), client, () => {});
  });
  onTestFinished(() => void server.close());

  url.host = `${LOOPBACK}:${await listenOnLoopback(server)}`;
  return { url: url.href.replace(':', 's:'), certificate };
}

it('says what a broker URL must look like, without repeating it', async () => {
  for (const url of ['kafka://user:s3cret@host', 'amqp://user:s3cret/#@host']) {
    const error = await connectTo(url).catch((thrown) => thrown);
    expect(error.message).toContain('amqp://, amqps://, redis:// or rediss://');
    expect(inspect(error)).not.toContain('s3cret');
  }
});

for (const kind of BROKERS) {
  describeWith([SERVER_OF[kind]], `signing in to ${kind}`, () => {
    it('fails at once with a wrong password, which the error does not hold', async () => {
      const url = Object.assign(new URL(serverUrl(SERVER_OF[kind])), { username: uniqueName(), password: 's3cret' });
      const error = await listen(await connectTo(url.href), uniqueName()).catch((thrown) => thrown);

      expect(error.message).toMatch(/^Cannot connect to .*(ACCESS.REFUSED|WRONGPASS)/);
      expect(inspect(error, { depth: null })).not.toContain('s3cret');
    });

    it('works over TLS, but only with a certificate that is trusted', async () => {
      const { url, certificate } = await behindTls(serverUrl(SERVER_OF[kind]));
      await expect((await connectTo(url)).count('any', 'waiting')).rejects.toThrow(/self.signed certificate/);

      const args = ['--import', 'tsx', '--input-type=module', '-e', PRINT_DEPTH, url, uniqueName()];
      const env = { ...process.env, NODE_EXTRA_CA_CERTS: certificate };
      const { stdout } = await run(process.execPath, args, { env });
      expect(JSON.parse(stdout)).toBe(0);
    });
  });
}

describeWith(['redis'], 'a Redis with a password', () => {
  it('is used with the password and the database in the URL', async () => {
    const broker = await startLocalServer('redis');
    const admin = new Redis(broker.url, { db: 3 });
    onTestFinished(() => admin.quit().then(() => broker.remove()));
    await admin.config('SET', 'requirepass', 'p@ss/word');

    await send(await connectTo(`${broker.url.replace('//', '//:p%40ss%2Fword@')}/3`), 'orders', ['a']);
    expect(await admin.llen('bull:orders:wait')).toBe(1);
  });
});
