import type { RunningWorker } from '../support/rowgate.js';

export async function scrapeText(worker: RunningWorker): Promise<string> {
  const response = await fetch(`${worker.url}/metrics`);
  if (!response.ok) throw new Error(`The scrape failed with ${response.status}`);
  return response.text();
}

/** By series, such as `rowgate_dead_letters{type=t}`. */
export async function scrape(worker: RunningWorker): Promise<Record<string, number>> {
  const lines = (await scrapeText(worker)).replaceAll('"', '').matchAll(/^(rowgate_\S+) (\S+)$/gm);
  return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value)]));
}
