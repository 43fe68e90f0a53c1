import { expect, onTestFinished } from 'vitest';
import { createSite, type Site, type SiteOptions } from '../support/site.js';

const SCHEMA = 'create table parent (k text primary key); create table trail (n serial, what text)';

export const TRAIL = 'select what from trail order by n';

/** Extensions whose script `crash` kills a process that has the variable CRASH. */
export const CRASHING =
  "export const scripts = { crash() { if (process.env.CRASH) process.kill(process.pid, 'SIGKILL'); } };";

/** Adds `k` to the trail. With `ifOrphan`, a message whose `k` has no parent ends with that exit status instead. */
export function trailType(type: string, { ifOrphan, ...keys }: Record<string, unknown> = {}): object {
  const find = { name: 'find', seek: 'parent', match: { k: 'k' }, on: { zero: { endJob: ifOrphan, log: 'No {k}' } } };
  const mark = { name: 'mark', insert: 'trail', set: { what: 'k' } };
  return { type, source: { fields: { k: 'text' } }, steps: ifOrphan ? [find, mark] : [mark], ...keys };
}

/** A site that lasts for one test. */
export async function trailSite(options: SiteOptions): Promise<Site> {
  const site = await createSite({ schema: SCHEMA, ...options });
  onTestFinished(() => site.remove());
  return site;
}

export function messages(keys: readonly string[], name?: string) {
  return keys.map((k) => ({ id: `id-${k}`, body: { k }, name }));
}

export function eventually<Result>(read: () => Result) {
  return expect.poll(read, { timeout: 45_000, interval: 25 });
}

/** Waits until the query gives these rows, each with its columns joined by a space. */
export async function untilRows(site: Site, query: string, rows: readonly string[]): Promise<void> {
  await eventually(async () => (await site.rows(query)).map((row) => row.join(' '))).toEqual(rows);
}
