import type { SentMessage } from './deliveries.js';
import type { TestEvent } from './test-case.js';
import type { Testbed } from './testbed.js';

/** Gives what became of the event, if it has a status. */
export async function performEvent(testbed: Testbed, event: TestEvent): Promise<SentMessage | undefined> {
  const { kind, subject } = event;
  if (kind === 'send') return testbed.send(subject, event.body, event.options);

  if (kind === 'enable') await testbed.enable(subject);
  else await testbed.db.transaction((transaction) => transaction.query(subject));
  return undefined;
}
