import { violating } from '../checks/flow-checks.js';
import type { MessageType } from '../definition/message-type.js';
import type { RowInput } from '../engine/row-run.js';
import { NO_TENANT, type Tenant, tenantOf } from '../engine/tenant.js';
import type { Work } from '../executor/execution.js';
import { maskText } from '../source/mask.js';
import type { Fault } from './fault-policy.js';
import type { Origin } from './origin.js';

const OTHER_TENANT =
  'Its "schema" or "settings" differ from those of the first row, with which it shares a transaction.';

/** Keeps each transaction of one run to one tenant. An item's tenant is that of its first row. */
export class Tenants<Item extends object> {
  /** What claims have shown, where the origin cannot tell beforehand. */
  private readonly found = new Map<Item, Tenant>();

  constructor(
    private readonly type: MessageType,
    private readonly ownSchema: string,
    private readonly origin: Origin<Item>,
  ) {}

  of(item: Item): Tenant {
    return this.origin.tenantOf?.(item) ?? this.found.get(item) ?? NO_TENANT;
  }

  /** How many items in a row have the tenant of the first. */
  countAlike(items: readonly Item[], most: number): number {
    const { key } = this.of(items[0] as Item);
    const end = items.findIndex((item, index) => index >= most || this.of(item).key !== key);
    return end < 0 ? items.length : end;
  }

  /** False if the claimed rows show that an item belongs in another transaction. The next try knows which. */
  confirm(items: readonly Item[], { jobs }: Work, tenant: Tenant): boolean {
    if (this.origin.tenantOf) return true;

    const tenants = jobs.map(([first]) => (first ? tenantOf(this.type, first, this.ownSchema) : tenant));
    for (const [index, found] of tenants.entries()) this.found.set(items[index] as Item, found);
    return tenants.every(({ key }) => key === tenant.key);
  }

  /** Sees to it that no row runs a step as another tenant, or as none. */
  confine(work: Work, tenant: Tenant, fault: Fault | undefined): Work {
    const { type } = this;
    const masked = ({ source }: RowInput, text: string): string => maskText(type.source, source, text);

    const confined = (input: RowInput): RowInput => {
      const { key, refusal } = tenantOf(type, input, this.ownSchema);
      if (refusal !== undefined || key !== tenant.key) {
        return input.source.error ? input : violating(input, { message: masked(input, refusal ?? OTHER_TENANT) });
      }
      return fault
        ? { ...input, fault: { status: 'retry', code: fault.code, reason: masked(input, fault.reason) } }
        : input;
    };
    return { ...work, jobs: work.jobs.map((inputs) => inputs.map(confined)) };
  }
}
