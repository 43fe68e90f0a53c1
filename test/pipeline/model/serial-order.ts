// Finds whether some serial order explains what concurrent work has left, from the data alone. Each key has a log, to
// which a writer adds its id, and a set of marks, which are only ever inserted. So the final log is the order of the
// writes, and what a read saw is its place among them. An order exists if those facts form no cycle.

export type Action = 'append' | 'upsert' | 'readLog' | 'mark' | 'readMarks';

export interface Operation {
  readonly action: Action;
  readonly key: string;
}

export interface Message {
  readonly id: string;
  readonly operations: readonly Operation[];
  /** Messages with the same name here came to one type on one worker. Undefined if two workers got it. */
  readonly queue: string | undefined;
  readonly orderKey: string | undefined;
}

export interface Outcome {
  /** A key and its log, for each row. */
  readonly logs: readonly (readonly [string, string[]])[];
  /** A key and the id of the message, for each row. */
  readonly marks: readonly (readonly [string, string])[];
  /** The ids that a message saw when it read a key. */
  seen(id: string, key: string): string[];
}

const writesLog = ({ action }: Operation) => action === 'append' || action === 'upsert';
const usesLog = (operation: Operation) => writesLog(operation) || operation.action === 'readLog';

/** For each id, those that must come after it, with the reason. */
class Precedence {
  private readonly later = new Map<string, Map<string, string>>();

  add(first: string | undefined, second: string | undefined, reason: string): void {
    if (first && second) this.later.set(first, (this.later.get(first) ?? new Map()).set(second, reason));
  }

  cycle(): string | undefined {
    const cleared = new Set<string>();

    const visit = (path: string[]): string[] | undefined => {
      const id = path.at(-1) as string;
      if (path.indexOf(id) < path.length - 1) return path.slice(path.indexOf(id));
      if (cleared.has(id)) return undefined;

      for (const next of this.later.get(id)?.keys() ?? []) {
        const found = visit([...path, next]);
        if (found) return found;
      }
      cleared.add(id);
      return undefined;
    };

    for (const start of this.later.keys()) {
      const ids = visit([start]);
      const link = (id: string, at: number) =>
        `${ids?.[at]} before ${id} (${this.later.get(ids?.[at] ?? '')?.get(id)})`;
      if (ids) return ids.slice(1).map(link).join(', ');
    }
    return undefined;
  }
}

/**
 * Says what no serial order could have left, or none that keeps the promised orders.
 * @param messages in the order of their arrival
 * @param transactions the application's, each with the keys whose logs it added to
 */
export function anomalies(messages: Message[], transactions: Map<string, string[]>, outcome: Outcome): string[] {
  const faults = lostOrDoubled(messages, transactions, outcome);
  if (faults.length > 0) return faults;

  const order = new Precedence();
  const logs = new Map(outcome.logs);
  for (const [key, log] of logs) for (const [at, id] of log.entries()) order.add(log[at - 1], id, `wrote ${key}`);

  // A read locks no row, so it has a place only among the messages, as any client's has under read committed.
  const byMessages = (log: string[]) => log.filter((id) => !transactions.has(id));

  for (const { id, operations } of messages) {
    for (const { action, key } of operations) {
      const seen = outcome.seen(id, key);

      if (action === 'readLog') {
        const log = logs.get(key) ?? [];
        if (seen.some((writer, at) => writer !== log[at])) faults.push(`${id} saw ${seen} in ${key}, which has ${log}`);
        order.add(byMessages(seen).at(-1), id, `saw its write of ${key}`);
        order.add(id, byMessages(log.slice(seen.length))[0], `missed its write of ${key}`);
      } else if (action === 'readMarks') {
        const markers = outcome.marks.filter(([marked]) => marked === key).map(([, marker]) => marker);
        if (seen.some((marker) => !markers.includes(marker)))
          faults.push(`${id} saw ${seen} among the marks of ${key}`);
        for (const marker of markers) {
          if (seen.includes(marker)) order.add(marker, id, `saw its mark of ${key}`);
          else order.add(id, marker, `missed its mark of ${key}`);
        }
      }
    }
  }

  for (const [index, second] of messages.entries()) {
    for (const first of messages.slice(0, index)) {
      if (isPromised(first, second)) order.add(first.id, second.id, 'arrived first');
    }
  }

  const cycle = order.cycle();
  return cycle ? [...faults, cycle] : faults;
}

function isPromised(first: Message, second: Message): boolean {
  if (first.queue === undefined || first.queue !== second.queue) return false;
  if (first.orderKey !== undefined && first.orderKey === second.orderKey) return true;

  return first.operations
    .filter(usesLog)
    .some((a) => second.operations.filter(usesLog).some((b) => a.key === b.key && (writesLog(a) || writesLog(b))));
}

function lostOrDoubled(messages: Message[], transactions: Map<string, string[]>, { logs, marks }: Outcome): string[] {
  const surplus = new Map<string, number>();
  const count = (what: string, change: number) => surplus.set(what, (surplus.get(what) ?? 0) + change);

  for (const [key, log] of logs) for (const id of log) count(`the write of ${key} by ${id}`, 1);
  for (const [key, id] of marks) count(`the mark of ${key} by ${id}`, 1);
  for (const [key] of logs) count(`the row of ${key}`, 1);

  for (const key of new Map(logs).keys()) count(`the row of ${key}`, -1);
  for (const [id, keys] of transactions) for (const key of keys) count(`the write of ${key} by ${id}`, -1);
  for (const { id, operations } of messages) {
    for (const operation of operations) {
      if (writesLog(operation)) count(`the write of ${operation.key} by ${id}`, -1);
      if (operation.action === 'mark') count(`the mark of ${operation.key} by ${id}`, -1);
    }
  }
  return [...surplus].flatMap(([what, more]) => (more === 0 ? [] : [`${what} is ${more < 0 ? 'lost' : 'doubled'}`]));
}
