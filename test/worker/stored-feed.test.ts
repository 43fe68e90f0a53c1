import { expect, onTestFinished, test, vi } from 'vitest';
import { storeJobs } from '../../src/origins/messages/store-jobs.js';
import type { Entry } from '../../src/worker/consuming/entry.js';
import { StoredFeed } from '../../src/worker/consuming/stored-feed.js';
import type { WorkerContext } from '../../src/worker/context.js';
import { useJobs } from '../origins/messages/jobs-site.js';

const site = useJobs();

const whatOf = (entries: Entry[]) => entries.map(({ incoming }) => JSON.parse(incoming.body.toString()).what);

test('messages keep their places when the answer to taking them is lost', async () => {
  const { db } = site;
  const t = await site.subject();
  const jobs = [...'abcde'].map((what) => t.job({ what }));
  await storeJobs(db, t.type, jobs);
  const feed = new StoredFeed(t.type, { db, batchSize: 2 } as WorkerContext);
  const first = await feed.next();

  const transaction = db.transaction.bind(db);
  const spy = vi.spyOn(db, 'transaction').mockImplementationOnce(async (work) => {
    await transaction(work);
    throw new Error('The link broke');
  });
  onTestFinished(() => spy.mockRestore());
  feed.getAhead(first);

  expect([first, await feed.next(), await feed.next()].map(whatOf)).toEqual([['a', 'b'], ['c', 'd'], ['e']]);
});
