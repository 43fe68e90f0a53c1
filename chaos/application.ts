import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import type { Pick } from '../bench/workloads/sample-data.js';
import { ACCOUNTS } from './bank/bank.js';

const SESSIONS = 2;
const DEADLOCK = '40P01';

/** Moves money between the workers' accounts. It locks its rows in the order of their ids, so alone it cannot deadlock. */
export class Application {
  /** The adjustments whose commit Postgres has confirmed. A fault can leave others committed too. */
  readonly confirmed: number[] = [];
  readonly deadlocks: string[] = [];
  private sessions: Promise<void>[] = [];
  private lastId = 0;
  private isStopping = false;

  constructor(private readonly primary: () => pg.Pool) {}

  start(pick: Pick): void {
    this.sessions = Array.from({ length: SESSIONS }, () => this.keepAdjusting(pick));
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    await Promise.all(this.sessions);
  }

  private async keepAdjusting(pick: Pick): Promise<void> {
    while (!this.isStopping) {
      await this.adjust(pick).catch((error: pg.DatabaseError) => {
        if (error.code === DEADLOCK) this.deadlocks.push(`${new Date().toISOString()} ${error.detail}`);
      });
      await sleep(pick(100));
    }
  }

  private async adjust(pick: Pick): Promise<void> {
    const id = ++this.lastId;
    const payer = pick(ACCOUNTS - 1);
    const payee = payer + pick(ACCOUNTS - payer);
    const cents = pick(1000);
    const client = await this.primary().connect();

    async function add(account: number, change: number): Promise<void> {
      const { rows } = await client.query('select balance from accounts where id = $1 for update', [account]);
      const text = 'update accounts set balance = $2::numeric + $3::numeric / 100 where id = $1';
      await client.query(text, [account, rows[0].balance, change]);
    }

    try {
      await client.query('begin');
      await add(payer, -cents);
      await sleep(pick(10));
      await add(payee, cents);
      await client.query('insert into adjustments values ($1, $2, $3, $4)', [id, payer, payee, cents]);
      await client.query('commit');
      this.confirmed.push(id);
      client.release();
    } catch (error) {
      client.release(true);
      throw error;
    }
  }
}
