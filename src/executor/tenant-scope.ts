import type { Plan } from '../plan/plan.js';
import type { Connection } from '../postgres/connection.js';
import { enterSchema, leaveSchema, setTenantSettings } from '../target/tenant-settings.js';
import type { InFlight } from './in-flight.js';

/** Has a transaction act as one tenant. For a type with neither `schema` nor `settings` it sends nothing. */
export class TenantScope {
  private isInSchema = false;

  /** @param values what the tenant gives the type's `settings` */
  constructor(
    private readonly connection: Connection,
    private readonly plan: Plan,
    private readonly values: readonly string[] | undefined,
    private readonly inFlight: InFlight,
  ) {}

  /** Call it at the start of a transaction, and after a reset of all settings. */
  begin(): void {
    this.isInSchema = false;
    this.set(this.values);
  }

  /** Call it as late as can be: Postgres plans a statement again whenever the search path has changed. */
  enterSchema(): void {
    const { schema } = this.plan;
    if (!schema || this.isInSchema) return;

    this.isInSchema = true;
    this.inFlight.track(enterSchema(this.connection, schema));
  }

  /** For a nested transaction: the one around it goes on, and with it whatever was set until its end. */
  async leave(): Promise<void> {
    this.set(this.values?.map(() => ''));
    if (this.isInSchema) await leaveSchema(this.connection);
  }

  private set(values: readonly string[] | undefined): void {
    const { tenancy } = this.plan.type;
    if (tenancy && values) this.inFlight.track(setTenantSettings(this.connection, tenancy, values));
  }
}
