import type { AckListener, Delivery, ReceivedMessage } from './transport.js';

export type Disposition =
  | { readonly kind: 'ack' }
  | { readonly kind: 'retry'; readonly delayMs: number; readonly mark: string }
  | { readonly kind: 'dead'; readonly reason: string }
  | { readonly kind: 'release' };

const ACK: Disposition = { kind: 'ack' };

/** A broker keeps only the start of a reason. The whole of it is in Postgres. */
const REASON_LENGTH = 2000;

export function brokerReason(reason: string): string {
  return reason.slice(0, REASON_LENGTH).toWellFormed().replaceAll('\0', '\uFFFD');
}

/** What a delivery came on, for a broker that ties the two together. */
export interface DeliveryChannel<Receipt> {
  readonly isOpen: boolean;
  readonly queue: string;
  followAck(receipt: Receipt, listener: AckListener): void;
  checkLink(): Promise<boolean>;
}

/** A delivery that passes its disposition on, with the receipt by which its broker knows it. */
export class SettlingDelivery<Receipt> implements Delivery {
  readonly id: string | undefined;
  readonly idScope: string | undefined;
  readonly mark: string | undefined;
  readonly body: Buffer;
  readonly contentType: string | undefined;
  readonly contentEncoding: string | undefined;
  readonly name: string | undefined;
  readonly routingKey: string | undefined;
  readonly timestampMs: number | undefined;
  readonly headers: Readonly<Record<string, unknown>>;
  readonly redelivered: boolean;
  readonly ticket: string | undefined;
  readonly retried: boolean | undefined;

  constructor(
    message: ReceivedMessage,
    private readonly receipt: Receipt,
    private settle: ((receipt: Receipt, disposition: Disposition) => void) | undefined,
    private readonly channel?: DeliveryChannel<Receipt>,
  ) {
    this.id = message.id;
    this.idScope = message.idScope;
    this.mark = message.mark;
    this.body = message.body;
    this.contentType = message.contentType;
    this.contentEncoding = message.contentEncoding;
    this.name = message.name;
    this.routingKey = message.routingKey;
    this.timestampMs = message.timestampMs;
    this.headers = message.headers;
    this.redelivered = message.redelivered;
    this.ticket = message.ticket;
    this.retried = message.retried;
  }

  get isLost(): boolean {
    return this.channel?.isOpen === false;
  }

  get queue(): string | undefined {
    return this.channel?.queue;
  }

  followAck(listener: AckListener): void {
    this.channel?.followAck(this.receipt, listener);
  }

  async checkLink(): Promise<boolean> {
    return this.channel?.checkLink() ?? true;
  }

  ack(): void {
    this.decide(ACK);
  }

  retry(delayMs: number, mark: string): void {
    this.decide({ kind: 'retry', delayMs: Math.ceil(delayMs), mark });
  }

  dead(reason: string): void {
    this.decide({ kind: 'dead', reason: brokerReason(reason) });
  }

  release(): void {
    this.decide({ kind: 'release' });
  }

  private decide(disposition: Disposition): void {
    const settle = this.settle;
    this.settle = undefined;
    settle?.(this.receipt, disposition);
  }
}
