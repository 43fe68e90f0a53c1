import type { Tenant } from '../engine/tenant.js';
import type { Progress, Work } from '../executor/execution.js';
import type { History } from '../executor/history.js';
import type { LockKey } from '../executor/lock-keys.js';
import type { Session } from '../executor/session.js';
import type { Plan } from '../plan/plan.js';
import type { SourceRow } from '../source/source-row.js';
import type { Fault } from './fault-policy.js';

/** Where rows come from: messages, a load, rejected rows or a trace. It says what to claim, run and record. */
export interface Origin<Item> {
  /** Whether an item is a whole job, such as a message, or one row of a job. */
  readonly itemsAre: 'jobs' | 'rows';
  open(session: Session, items: readonly Item[]): Part<Item>;
  /** Leaves out the items that are to wait for a later transaction. The first always goes. */
  choose?(items: readonly Item[], plan: Plan, history: History): readonly Item[];
  /** For a type with tenants. An origin that cannot tell before the claim leaves it out, at the cost of a second claim. */
  readonly tenantOf?: ((item: Item) => Tenant) | undefined;
  /** Set if its items can wait for a lock outside a transaction, while later ones go on. */
  readonly parking?: Parking<Item>;
  /** Set if an item has the very same rows each time that it runs. Its calls can then go on between transactions. */
  readonly rowsOf?: (item: Item) => readonly SourceRow[];
  /** Its work cannot be done again in a moment, so it waits for rows that others have locked. */
  readonly waitsForRows?: boolean;
  /** False ends the run with these items left. */
  goesOn?(left: readonly Item[]): boolean;
  /** What becomes of an item that meets this error, which is not one of Postgres's. Undefined ends the run. */
  faultOf?(error: unknown): Fault | undefined;
}

export interface Parking<Item> {
  keysOf(item: Item, plan: Plan): readonly LockKey[] | undefined;
  /** Takes some items out of the run, together with those that must stay behind them. Gives the rest. */
  park(items: readonly Item[], cause: 'key' | 'row', left: readonly Item[], plan: Plan): readonly Item[];
  /** Keeps other workers from taking over items that have long waited outside a transaction. */
  keep(items: readonly Item[]): Promise<void>;
  /** Further items are waiting, and a new run will take them together with those that this one leaves. */
  hasMore(): boolean;
  /** Other transactions of the type are running on this worker. */
  readonly hasCompany: boolean;
}

/** Some items on their way through one transaction, or through several if their job commits as it goes. */
export interface Part<Item> {
  /** Takes the items' records, and gives the rows that are to run. */
  claim(): Promise<Work>;
  /** For rows that are too many for memory: deals with those that ran, and gives the next for the same transaction. */
  more?(progress: Progress): Promise<Work | undefined>;
  record(progress: Progress): Promise<Ending>;
  /** Gives the items that are done with. Undefined goes on with the paused job, by way of `reclaim`. */
  ended(progress: Progress, ending: Ending): readonly Item[] | undefined;
  reclaim?(): Promise<void>;
}

/** `commitSoon` need not wait for the disk. The origin then makes sure of the commit before it tells anyone. */
export type Ending = 'commit' | 'commitSoon' | 'rollback';
