import pg from 'pg';
import { WORKLOADS } from '../workloads/all.js';
import type { Query, Workload } from '../workloads/workload.js';
import type { Settings } from './settings.js';

export const ID_TABLE = `
  create table handled_messages (id text collate "C" primary key, handled_at timestamptz not null default now())`;

const RECORD_ID = 'insert into handled_messages (id) values ($1) on conflict do nothing returning true';

export interface Applier {
  /** Applies a message unless its id is on record. If it throws, the transaction has been rolled back. */
  apply(id: string, body: unknown): Promise<void>;
  close(): Promise<void>;
}

export function workloadOf(settings: Settings): Workload {
  return WORKLOADS.find(({ name }) => name === settings.workload) as Workload;
}

/** The database half of a hand-written worker: prepared statements, and a transaction and an id record per message. */
export function openApplier(settings: Settings): Applier {
  const workload = workloadOf(settings);
  const pool = new pg.Pool({ connectionString: settings.databaseUrl, max: settings.concurrency });
  const remote = new pg.Pool({ connectionString: settings.remoteUrl, max: settings.concurrency });
  const queryRemote: Query = async (text, values) => (await remote.query({ name: nameOf(text), text, values })).rows[0];
  const names = new Map<string, string>();

  function nameOf(text: string): string {
    if (!names.has(text)) names.set(text, `s${names.size}`);
    return names.get(text) as string;
  }

  async function handleOnce(client: pg.PoolClient, id: string, body: unknown): Promise<void> {
    const query: Query = async (text, values) => (await client.query({ name: nameOf(text), text, values })).rows[0];
    if (await query(RECORD_ID, [id])) await workload.handle(query, body, queryRemote);
  }

  async function handleInTransaction(client: pg.PoolClient, id: string, body: unknown): Promise<void> {
    await client.query('begin');
    try {
      await handleOnce(client, id, body);
      await client.query('commit');
    } catch (error) {
      await client.query('rollback');
      throw error;
    }
  }

  const handle = workload.commitsEachStatement ? handleOnce : handleInTransaction;

  return {
    async apply(id, body) {
      const client = await pool.connect();
      try {
        await handle(client, id, body);
      } finally {
        client.release();
      }
    },
    close: async () => void (await Promise.all([pool.end(), remote.end()])),
  };
}
