import { DBOS } from '@dbos-inc/dbos-sdk';
import { DrizzleDataSource } from '@dbos-inc/drizzle-datasource';
import { sql } from 'drizzle-orm';
import type { NodePgDatabase } from 'drizzle-orm/node-postgres';
import type { Query } from '../workloads/workload.js';
import { workloadOf } from './apply.js';
import { consumeRabbitmq } from './consume-rabbitmq.js';
import { readSettings } from './settings.js';

const settings = readSettings();
const workload = workloadOf(settings);
const source = new DrizzleDataSource('target', { connectionString: settings.databaseUrl, max: settings.concurrency });

const query: Query = async (text, values) => {
  // Text and the numbers of placeholders alternate.
  const parts = text.split(/\$(\d+)/).map((part, at) => (at % 2 ? sql.param(values[Number(part) - 1]) : sql.raw(part)));
  // The data source is typed by Drizzle's CommonJS build, and this file by its ES modules.
  const client = DrizzleDataSource.client as unknown as NodePgDatabase;
  return (await client.execute(sql.join(parts))).rows[0];
};

const transaction = source.registerTransaction((body: unknown) => workload.handle(query, body, query), {
  name: 'handle',
});
const workflow = DBOS.registerWorkflow((body: unknown) => transaction(body), { name: 'message' });

DBOS.setConfig({ name: 'bench', systemDatabaseUrl: settings.databaseUrl, logLevel: 'error', runAdminServer: false });
await DBOS.launch();

// A workflow runs once for each id, and its transaction commits together with the record of it.
await consumeRabbitmq(settings, {
  apply: (id, body) => DBOS.withNextWorkflowID(id, () => workflow(body)),
  close: () => DBOS.shutdown(),
});
