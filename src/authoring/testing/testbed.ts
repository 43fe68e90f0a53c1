import { type Config, typeNamed, withWorkflowTypes } from '../../definition/config.js';
import { deliveryTypesOf } from '../../definition/delivery-types.js';
import type { MessageType } from '../../definition/message-type.js';
import type { HttpStep } from '../../definition/step.js';
import { openProjectDatabase } from '../../embedded/apply-schema.js';
import type { EmbeddedDatabase } from '../../embedded/embedded-database.js';
import { UsageError } from '../../errors/usage-error.js';
import { encodeBody } from '../../library/encode-body.js';
import { incomingOf, type MessageOptions } from '../../origins/messages/incoming.js';
import type { Database } from '../../postgres/database.js';
import { setTypeState } from '../../store/message-types.js';
import { takeStored } from '../../store/messages/stored.js';
import type { OutboxRow } from '../../store/outbox.js';
import { oldestInOutbox, removeFromOutbox } from '../../store/outbox.js';
import { parseJson } from '../../values/json/json.js';
import { fromNative } from '../../values/json/native.js';
import type { Value, ValueObject } from '../../values/value.js';
import { addressed } from '../../worker/consuming/queues.js';
import { Deliveries, type SentMessage } from './deliveries.js';
import { type GivenReply, type MadeCall, Services } from './services.js';
import { takeSnapshot } from './snapshot.js';
import { withStandInDatabases } from './stand-in-databases.js';
import { TableRows } from './table-rows.js';

const MOST_PUBLISHED = 10_000;
const NO_TARGET = { queue: null, exchange: null, routingKey: null, connection: null };

/** A message that a `publish` step sent. */
export interface PublishedMessage {
  readonly type: string;
  readonly id: string;
  readonly body: Value;
  readonly headers: ValueObject;
  readonly queue: string | null;
  readonly exchange: string | null;
  readonly routingKey: string | null;
  readonly connection: string | null;
  /** Set if one of the types reads its queue, or if it goes to a connection. */
  readonly sent: SentMessage | undefined;
}

interface Stage extends EmbeddedDatabase {
  readonly restore: () => Promise<boolean>;
  readonly tables: TableRows;
  readonly deliveries: Deliveries;
}

/** Your definitions on a database in memory that has your `schema.sql`. Await each call before the next. */
export class Testbed {
  /** What `publish` steps have sent since the last `reset`, in order. */
  readonly published: PublishedMessage[] = [];
  private opened: Stage | undefined;
  private sentCount = 0;
  private readonly services: Services;
  readonly config: Config;

  /** The first `reset` starts the database. */
  constructor(config: Config) {
    this.config = withStandInDatabases(config);
    this.services = new Services(config);
  }

  /** What HTTP connections have been given since the last `reset`, in order. None leaves the process. */
  get calls(): MadeCall[] {
    return this.services.calls;
  }

  /** The calls of `http` steps that no reply fitted. */
  get unanswered(): MadeCall[] {
    return this.services.unanswered;
  }

  /** Says what a connection answers, until the next `reset`. The first reply that fits a call counts. */
  reply(connection: string, reply: GivenReply): void {
    this.services.add(connection, reply);
  }

  private get stage(): Stage {
    if (!this.opened) throw new Error('The testbed is not open. Use it within a test.');
    return this.opened;
  }

  get db(): Database {
    return this.stage.db;
  }

  /** Inserts rows. Generated ids go on after any that you give. */
  async insert(table: string, rows: readonly object[]): Promise<void> {
    await this.stage.tables.insert(table, fromNative(rows) as ValueObject[]);
  }

  /** All the rows of a table or view, such as `orders` or `rowgate.errors`. */
  rows(table: string): Promise<ValueObject[]> {
    return this.stage.tables.select(table);
  }

  /** Runs one statement, with `$1`, `$2`, … bound to the values. */
  query(sql: string, values?: readonly unknown[]): Promise<ValueObject[]> {
    return this.stage.tables.query(sql, values);
  }

  /** Delivers a message to a type or a queue, and then whatever it published to your types. */
  async send(name: string, body: unknown, options: MessageOptions = {}): Promise<SentMessage> {
    const { types } = this.config;
    const isOnlyQueue = types.some((type) => type.queue === name) && types.every((type) => type.name !== name);
    const queue = isOnlyQueue ? name : typeNamed(this.config, name).queue;

    const encoded = encodeBody(body, options.contentType);
    const id = options.id ?? `message-${this.sentCount + 1}`;
    this.sentCount++;

    const incoming = incomingOf(encoded.body, { ...options, ...encoded, id, name: options.name ?? name });
    const sent = await this.stage.deliveries.send(queue, incoming);
    await this.relay();
    return sent;
  }

  /** Delivers the messages that asked for a retry, with no delay, until none does. `wanted` may leave some out. */
  async retry(wanted: (sent: SentMessage) => boolean = () => true): Promise<void> {
    while (await this.stage.deliveries.deliverAgain(wanted)) await this.relay();
  }

  /** Enables a type, and delivers the messages that waited for it. */
  async enable(name: string): Promise<void> {
    const { deliveries, db } = this.stage;
    await setTypeState(db, { type: typeNamed(this.config, name).name, enabled: true, reason: null });
    await deliveries.deliverAgain(({ status }) => status !== 'retry');
    await this.relay();
  }

  /** Takes what was published from the outbox, and delivers what is meant for your types. */
  async relay(): Promise<void> {
    for (let rows = await oldestInOutbox(this.db); rows.length > 0; rows = await oldestInOutbox(this.db)) {
      await removeFromOutbox(this.db, rows);
      for (const row of rows) await this.sendPublished(addressed(withWorkflowTypes(this.config), row));
    }
    for (const type of deliveryTypesOf(this.config)) await this.sendToConnection(type);
  }

  private async sendPublished({ destination, id, name, body, headers }: OutboxRow): Promise<void> {
    if (this.published.length >= MOST_PUBLISHED) {
      throw new UsageError(
        `Over ${MOST_PUBLISHED} messages were published. Do types publish to each other in a circle?`,
      );
    }

    const target = { ...NO_TARGET, ...destination };
    const ours = this.config.types.find(({ queue }) => queue === target.queue);
    const incoming = incomingOf(body, { id, name, headers, contentType: 'application/json' });
    const sent = ours && (await this.stage.deliveries.send(ours.queue, incoming));
    this.published.push({ type: name, id, body: parseJson(body.toString()), headers, ...target, sent });
  }

  private async sendToConnection(type: MessageType): Promise<void> {
    const target = { ...NO_TARGET, connection: (type.steps[0] as HttpStep).connection.name };

    for (const stored of await takeStored(this.db, type.name, MOST_PUBLISHED)) {
      const { name = '', id = '', body, headers } = stored.incoming;
      const sent = await this.stage.deliveries.sendStored(type, stored);
      const message = { type: name, id, body: parseJson(body.toString()), headers: headers as ValueObject };
      if (sent) this.published.push({ ...message, ...target, sent });
    }
  }

  /** Back to the database as `schema.sql` left it. */
  async reset(): Promise<void> {
    this.published.length = 0;
    this.sentCount = 0;
    this.services.clear();
    this.opened?.deliveries.clear();
    if (await this.opened?.restore()) return;

    await this.close();
    this.opened = await openStage(this.config);
  }

  async close(): Promise<void> {
    await this.opened?.close();
    this.opened = undefined;
  }
}

async function openStage(config: Config): Promise<Stage> {
  const { db, close } = await openProjectDatabase(config);
  const tables = new TableRows(db, config.settings.timezone);
  return { db, close, restore: await takeSnapshot(db), tables, deliveries: new Deliveries(db, config) };
}
