import { money, type Pick } from '../../bench/workloads/sample-data.js';
import type { BrokerKind, TestMessage } from '../../test/support/producer.js';
import { ACCOUNTS, CONTRACTS, RETRY, type TypeName } from './bank.js';

export const REFERENCE = /ref-\d+(?:-fee)?/;

/** What a message asks for. */
export interface Payment {
  readonly type: TypeName;
  readonly reference: string;
  readonly payer: number;
  readonly payee: number;
  readonly cents: number;
  readonly attemptsNeeded: number;
  readonly invoice?: number;
  readonly contract?: number;
  /** The transfer that a payout publishes. */
  readonly fee?: Payment;
  readonly flaw?: Flaw;
}

interface Flaw {
  /** What its dead letter must say. */
  readonly reason: RegExp;
  spoil(body: object): unknown;
}

const FLAWS: readonly Flaw[] = [
  { reason: /No such payee/, spoil: (body) => ({ ...body, payee: ACCOUNTS + 1 }) },
  { reason: /movements_amount_check/, spoil: (body) => ({ ...body, amount: '-1.00' }) },
  { reason: /"?amount"?.*plenty/, spoil: (body) => ({ ...body, amount: 'plenty' }) },
  { reason: /JSON/, spoil: (body) => JSON.stringify(body).slice(0, -1) },
  { reason: /Gave up after 4 attempts/, spoil: (body) => ({ ...body, attemptsNeeded: RETRY.attempts + 1 }) },
];

// About this many in a long run. Each costs as much as hundreds of plain transfers.
const BAD_MESSAGES = 60;
const PAYOUTS = 150;

/** Transfers this close together pay the same invoices, so that workers race to open them. */
const INVOICE_SPAN = 4000;
const INVOICES_PER_SPAN = 100;

export function makePayments(pick: Pick, count: number): Payment[] {
  const perMille = (share: number) => pick(1000) <= share;

  return Array.from({ length: count }, (_, index): Payment => {
    const payer = pick(ACCOUNTS);
    const payee = ((payer + pick(ACCOUNTS - 1) - 1) % ACCOUNTS) + 1;
    const plain = { reference: `ref-${index + 1}`, payer, payee, cents: pick(50_000), attemptsNeeded: 1 };
    const retried = (share: number) => ({ ...plain, attemptsNeeded: perMille(share) ? 1 + pick(2) : 1 });

    if (pick(count) <= Math.min(PAYOUTS, count / 100)) {
      const fee = { ...plain, type: 'transfer', reference: `${plain.reference}-fee`, cents: pick(99) } as const;
      return { ...retried(300), type: 'payout', fee };
    }

    const flaw = pick(count) <= Math.min(BAD_MESSAGES, count / 200) ? FLAWS[pick(FLAWS.length) - 1] : undefined;
    if (perMille(20)) return { ...retried(30), type: 'refund', flaw };
    if (perMille(150)) return { ...retried(10), type: 'instalment', contract: pick(CONTRACTS), flaw };

    const invoice = Math.floor(index / INVOICE_SPAN) * INVOICES_PER_SPAN + pick(INVOICES_PER_SPAN);
    return { ...retried(10), type: 'transfer', invoice: perMille(100) ? invoice : undefined, flaw };
  });
}

/** Sends one payment in twenty again: some at once, to meet in a batch or on two workers, and some much later. */
export function withDuplicates(pick: Pick, payments: readonly Payment[]): Payment[] {
  return payments.flatMap((payment, index) => {
    if (pick(20) > 1) return [payment];

    const reach = Math.min(index + 1, 10 ** pick(5));
    return [payment, payments[index + 1 - pick(reach)] as Payment];
  });
}

export function messageOf(payment: Payment, broker: BrokerKind): TestMessage {
  const body = payment.flaw ? payment.flaw.spoil(bodyOf(payment)) : bodyOf(payment);
  // Given a job id, BullMQ would drop the duplicates itself.
  if (broker === 'bullmq') return { body };
  return { id: payment.reference, body: typeof body === 'string' ? Buffer.from(body) : body };
}

function bodyOf({ reference, payer, payee, cents, attemptsNeeded, invoice, contract, fee }: Payment): object {
  return { reference, payer, payee, amount: money(cents), attemptsNeeded, invoice, contract, fee: fee && bodyOf(fee) };
}
