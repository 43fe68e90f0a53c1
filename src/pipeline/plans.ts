import { DefinitionError } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import { NO_TENANT, type Tenant } from '../engine/tenant.js';
import { History } from '../executor/history.js';
import { type Preamble, preambleOf } from '../executor/preamble.js';
import { RemoteSeeker } from '../executor/remote-seeker.js';
import { loadBlankPlan, loadPlan } from '../plan/load-plan.js';
import type { Plan } from '../plan/plan.js';
import type { Database } from '../postgres/database.js';
import { sharedRatesIn } from '../store/call-rates.js';
import { hasSchema } from '../target/tenant-settings.js';
import type { Fault } from './fault-policy.js';

/** Past this many schemas, the plan that was used longest ago makes way. */
const MOST_SCHEMAS = 1000;

export interface Planned {
  readonly plan: Plan;
  readonly history: History;
  readonly preamble: Preamble;
  /** Set if a tenant's schema cannot be used yet. The plan then has no statement, and only records this. */
  readonly fault?: Fault | undefined;
}

/** The plans of one type. With `schema` it has one for each tenant, since their tables may differ during a migration. */
export class Plans {
  /** By schema. A type with no `schema` has one, under the empty name. */
  private readonly loaded = new Map<string, Planned>();
  /** For rows that have no tenant to run in. */
  private blank: Planned | undefined;

  /** @param firstStep the top-level step that rows begin at, from 0 */
  constructor(
    private readonly db: Database,
    private readonly type: MessageType,
    private readonly firstStep: number | undefined,
  ) {}

  /** Undefined if it has yet to be loaded. */
  known(tenant: Tenant): Planned | undefined {
    if (this.isBlank(tenant)) return this.blank;

    const { schema = '' } = tenant;
    const planned = this.loaded.get(schema);
    if (planned && schema && this.loaded.delete(schema)) this.loaded.set(schema, planned);
    return planned;
  }

  async of(tenant: Tenant): Promise<Planned> {
    return this.known(tenant) ?? this.renew(tenant);
  }

  /** Reads anew whatever is the same for all tenants. Throws `DefinitionError` if that does not fit the database. */
  async prepare(): Promise<void> {
    const hasSchemas = this.type.tenancy?.schema !== undefined;
    if (hasSchemas) this.loaded.clear();
    await this.renew(hasSchemas ? NO_TENANT : { ...NO_TENANT, values: [] });
  }

  /** Reads the catalog anew. What is wrong with one tenant's schema holds up no other, and so is not thrown. */
  async renew(tenant: Tenant): Promise<Planned> {
    const { db, type, loaded } = this;
    if (this.isBlank(tenant)) {
      this.blank = undefined;
      this.blank = this.planned(await loadBlankPlan(db, type));
      return this.blank;
    }

    const { schema } = tenant;
    const known = loaded.get(schema ?? '');
    loaded.delete(schema ?? '');
    if (schema === undefined) return this.keep('', await loadPlan(db, type), known);

    const blank = await this.of(NO_TENANT);
    const unusable = (reason: string, code?: string): Planned => ({
      ...blank,
      fault: { status: 'retry', reason, code },
    });
    if (!(await hasSchema(db, schema))) return unusable(`There is no schema "${schema}".`, '3F000');

    try {
      return this.keep(schema, await loadPlan(db, type, schema, blank.plan.remote), known);
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      return unusable(`The schema "${schema}" does not fit the type. ${error.problems[0]?.message}`);
    }
  }

  private isBlank({ values }: Tenant): boolean {
    return this.type.tenancy !== undefined && values === undefined;
  }

  private keep(schema: string, plan: Plan, known: Planned | undefined): Planned {
    const { loaded } = this;
    const planned = this.planned(plan, known);
    if (loaded.size >= MOST_SCHEMAS) loaded.delete(loaded.keys().next().value as string);
    loaded.set(schema, planned);
    return planned;
  }

  private planned(loaded: Plan, known?: Planned): Planned {
    const finders = loaded.remote.map((remote) => remote && new RemoteSeeker(remote));
    const plan = { ...loaded, finders, firstStep: this.firstStep, sharedRates: sharedRatesIn(this.db) };
    const history = known?.plan.fingerprint.value === plan.fingerprint.value ? known.history : new History();
    return { plan, history, preamble: preambleOf(plan, this.db.schemaName) };
  }
}
