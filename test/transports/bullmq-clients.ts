import * as bullmq6 from 'bullmq';
import * as bullmq4 from 'bullmq4';
import * as bullmq5 from 'bullmq5';
import { onTestFinished } from 'vitest';
import { until } from '../support/wait.js';

export const VERSIONS = [4, 5, 6] as const;
export type Version = (typeof VERSIONS)[number];

/** A producer's objects for one queue, from one version of BullMQ. They are closed when the test ends. */
export function clientOf(version: Version, url: string, name: string, options = {}) {
  const library = { 4: bullmq4, 5: bullmq5, 6: bullmq6 }[version] as unknown as typeof bullmq5;
  const { hostname, port, password } = new URL(url);
  const settings = { connection: { host: hostname, port: Number(port), password }, ...options };
  const bull = new library.Queue(name, settings);
  const flows = new library.FlowProducer(settings);

  onTestFinished(async () => {
    await flows.waitUntilReady();
    await bull.obliterate({ force: true });
    await Promise.all([bull.close(), flows.close()]);
  });

  async function untilState(id: string, wanted: string): Promise<void> {
    let state: string | undefined;
    await until(
      () => `${id} is ${wanted}, not ${state}`,
      async () => {
        state = await bull.getJobState(id);
        return state === wanted;
      },
    );
  }

  async function listenToEvents() {
    const events = new library.QueueEvents(name, { ...settings, lastEventId: '0' });
    onTestFinished(() => events.close());
    await events.waitUntilReady();
    return events;
  }

  const retry = async (id: string, ...args) => (await bull.getJob(id))?.retry(...args);
  return { bull, flows, untilState, listenToEvents, retry };
}
