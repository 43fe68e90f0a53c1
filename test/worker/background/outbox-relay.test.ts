import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { addToOutbox } from '../../../src/store/outbox.js';
import { headersOf } from '../../../src/transports/header-fields.js';
import type { OutgoingMessage } from '../../../src/transports/transport.js';
import { Exact } from '../../../src/values/numbers/number.js';
import { relayOutbox } from '../../../src/worker/background/outbox-relay.js';
import { useJobs } from '../../origins/messages/jobs-site.js';
import { openProducer } from '../../support/producer.js';
import { serverUrl } from '../../support/servers.js';
import { uniqueName } from '../../support/unique-name.js';
import { connectTo, idsOf, listen, messageTo, numbered } from '../../transports/support.js';

const url = serverUrl('rabbitmq');
const site = useJobs();
beforeEach(() => site.database.sql('truncate rowgate.outbox'));

function add(...messages: OutgoingMessage[]): Promise<void> {
  const withHeaders = messages.map((message) => ({ ...message, headers: {} }));
  return addToOutbox(site.db, withHeaders);
}

async function rabbitQueue() {
  const queue = uniqueName();
  const producer = await openProducer('rabbitmq', url);
  onTestFinished(() => producer.remove(queue).then(() => producer.close()));

  const transport = await connectTo(url);
  return { queue, transport, inbox: await listen(transport, queue) };
}

test('several workers send each message once, in order', async () => {
  await add(...numbered(2500).map((id) => messageTo('q', id)));
  const sent: string[] = [];
  const publish = async (messages: OutgoingMessage[]) => void sent.push(...messages.map(({ id }) => id));

  while (sent.length < 2500) await Promise.all([1, 2, 3].map(() => relayOutbox(site.db, { publish })));
  expect(sent).toEqual(numbered(2500));
});

test('a message that the broker cannot carry is set aside with the reason, and those behind it leave', async () => {
  const { queue, transport, inbox } = await rabbitQueue();
  await add(messageTo(queue, 'x'.repeat(300)), messageTo(queue, 'a'), messageTo(queue, 'b'));

  expect(await relayOutbox(site.db, transport)).toBe(2);
  expect(await relayOutbox(site.db, transport)).toBe(0);
  expect(idsOf(await inbox.take(2))).toEqual(['a', 'b']);
  expect(await site.database.rows('select refusal from rowgate.outbox')).toEqual([[expect.stringContaining('AMQP')]]);
});

test('a 64-bit number in a header arrives with every digit', async () => {
  const { queue, transport, inbox } = await rabbitQueue();
  const headers = { id: new Exact('1795292668348461057') };
  await addToOutbox(site.db, [{ ...messageTo(queue, 'a'), headers }]);

  await relayOutbox(site.db, transport);
  expect(headersOf(await inbox.next())).toEqual(headers);
});

test('a destination that is missing keeps its messages, and holds up no other', async () => {
  const { queue, transport, inbox } = await rabbitQueue();
  await add(messageTo(`${queue}.missing`, 'a'), messageTo(`${queue}.missing`, 'b'), messageTo(queue, 'c'));

  expect(await relayOutbox(site.db, transport)).toBe(1);
  expect((await inbox.next()).id).toBe('c');
  expect(await site.database.rows('select id from rowgate.outbox where refusal is null order by 1')).toEqual([
    ['a'],
    ['b'],
  ]);
});
