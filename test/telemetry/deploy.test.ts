import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readSettings } from '../../src/worker/settings.js';
import { trailSite, trailType } from '../worker/trail-site.js';
import { scrapeText } from './scrape.js';

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const namesIn = (text: string) => new Set(text.match(/\browgate_\w+/g));

const ALERTS = read('deploy/prometheus/alerts.yaml');
const MANUAL = read('docs/operating/operations.md');

test('a worker serves every metric that the alerts and the dashboard name, and the manual lists each', async () => {
  const site = await trailSite({ broker: 'bullmq', types: [trailType('t')] });
  const text = await scrapeText(await site.startWorker());

  const served = namesIn(text);
  const used = [...namesIn(ALERTS + read('deploy/grafana/rowgate.json'))];
  expect(used.length).toBeGreaterThan(10);
  expect(used.filter((name) => !served.has(name))).toEqual([]);

  const families = [...text.matchAll(/^# TYPE (\w+)/gm)].map(([, name]) => name);
  expect(namesIn(MANUAL)).toEqual(new Set(families));
});

test('every alert has a runbook and points to it, and every runbook has an alert', () => {
  const rules: { alert: string; annotations: { runbook: string } }[] = parse(ALERTS).groups[0].rules;
  const runbooks = [...MANUAL.matchAll(/^### (Rowgate\w+)\n\n[^#]/gm)].map(([, name]) => name);

  expect(runbooks).toEqual(rules.map(({ alert }) => alert));
  for (const { alert, annotations } of rules)
    expect(annotations.runbook).toBe(`docs/operating/operations.md#${alert.toLowerCase()}`);
});

test('Kubernetes and Compose give a worker longer than it takes to drain', () => {
  const pod = parse(read('deploy/kubernetes/base/deployment.yaml')).spec.template.spec;
  const drain = pod.containers[0].env.find(({ name }: { name: string }) => name === 'ROWGATE_DRAIN_SECONDS');
  expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(Number(drain.value));

  const grace = parse(read('docker-compose.yml')).services.worker.stop_grace_period;
  expect(Number.parseInt(grace, 10) * 1000).toBeGreaterThan(readSettings({}).drainMs);
});
